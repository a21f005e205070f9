import { json } from 'node:stream/consumers';
import {
  convertToModelMessages,
  createTextStreamResponse,
  createUIMessageStreamResponse,
  pipeTextStreamToResponse,
  pipeUIMessageStreamToResponse,
  streamText,
  toUIMessageStream,
  validateUIMessages,
  type LanguageModel,
} from 'ai';
import { serveChat, serveWebChat } from '../backend.js';
import type { Served, Setup } from '../contender.js';
import { connect, settings } from './calls.js';

async function ask(model: LanguageModel, body: unknown): Promise<ReturnType<typeof streamText>> {
  const posted = await validateUIMessages({ messages: (body as { messages: unknown }).messages });
  return streamText({ model, messages: await convertToModelMessages(posted), ...settings });
}

export function relay(setup: Setup): Promise<Served> {
  const model = connect(setup);
  return serveChat(setup, async (request, response) => {
    const result = await ask(model, await json(request));
    await (setup.workload.plainText
      ? pipeTextStreamToResponse({ response, stream: result.textStream })
      : pipeUIMessageStreamToResponse({ response, stream: toUIMessageStream({ stream: result.stream }) }));
  });
}

export function webRelay(setup: Setup): Promise<Served> {
  const model = connect(setup);
  return serveWebChat(setup, async (request) => {
    const result = await ask(model, await request.json());
    return setup.workload.plainText
      ? createTextStreamResponse({ stream: result.textStream })
      : createUIMessageStreamResponse({ stream: toUIMessageStream({ stream: result.stream }) });
  });
}
