import OpenAI from 'openai';
import { apiKey, baseUrl } from '../../content.js';
import { chatBody, chatStreaming, responsesBody } from '../bodies.js';
import type { Operation, Setup } from '../contender.js';
import { chatNotes, responsesNotes } from '../notes.js';
import { streamedNotes } from '../streamed-notes.js';

export function connect({ origin, protocol, injected }: Setup): OpenAI {
  return new OpenAI({ apiKey, baseURL: baseUrl(origin, protocol), maxRetries: 0, ...injected });
}

export function call(setup: Setup): Operation {
  const client = connect(setup);
  if (setup.protocol === 'openai-responses') {
    const body = responsesBody(setup);
    if (setup.workload.toolCalls)
      return async (emit) => emit(responsesNotes(await client.responses.create(body())));
    return async (emit) => emit((await client.responses.create(body())).output_text);
  }
  const body = chatBody(setup);
  if (setup.workload.toolCalls)
    return async (emit) => emit(chatNotes(await client.chat.completions.create(body())));
  return async (emit) =>
    emit((await client.chat.completions.create(body())).choices[0]?.message.content ?? '');
}

// `create` yields raw events. The `stream` helpers also build the final message, and cost more.
export function stream(setup: Setup): Operation {
  const client = connect(setup);
  if (setup.protocol === 'openai-responses') {
    const body = responsesBody(setup);
    const open = () => client.responses.create({ ...body(), stream: true });
    if (setup.workload.toolCalls) return streamedNotes(setup, open);
    return async (emit) => {
      for await (const event of await open()) {
        if (event.type === 'response.output_text.delta') emit(event.delta);
      }
    };
  }
  const body = chatBody(setup);
  const open = () => client.chat.completions.create({ ...body(), ...chatStreaming });
  if (setup.workload.toolCalls) return streamedNotes(setup, open);
  return async (emit) => {
    for await (const chunk of await open()) {
      emit(chunk.choices[0]?.delta.content ?? '');
    }
  };
}
