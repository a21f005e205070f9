import Anthropic from '@anthropic-ai/sdk';
import { apiKey } from '../../content.js';
import { anthropicBody } from '../bodies.js';
import type { Operation, Setup } from '../contender.js';
import { anthropicNotes } from '../notes.js';
import { streamedNotes } from '../streamed-notes.js';

export function connect({ origin, injected }: Setup): Anthropic {
  return new Anthropic({ apiKey, baseURL: origin, maxRetries: 0, ...injected });
}

export function call(setup: Setup): Operation {
  const client = connect(setup);
  const body = anthropicBody(setup);
  if (setup.workload.toolCalls)
    return async (emit) => emit(anthropicNotes(await client.messages.create(body())));
  return async (emit) => {
    for (const block of (await client.messages.create(body())).content) {
      if (block.type === 'text') emit(block.text);
    }
  };
}

// `create` yields raw events. The `stream` helper also builds the final message, and costs more.
export function stream(setup: Setup): Operation {
  const client = connect(setup);
  const body = anthropicBody(setup);
  const open = () => client.messages.create({ ...body(), stream: true });
  if (setup.workload.toolCalls) return streamedNotes(setup, open);
  return async (emit) => {
    for await (const event of await open()) {
      if (event.type === 'content_block_delta' && event.delta.type === 'text_delta') emit(event.delta.text);
    }
  };
}
