import { json } from 'node:stream/consumers';
import {
  convertToModelMessages,
  pipeUIMessageStreamToResponse,
  streamText,
  toUIMessageStream,
  validateUIMessages,
} from 'ai';
import { serveChat } from '../backend.js';
import type { Served, Setup } from '../contender.js';
import { connect, settings } from './calls.js';

export function relay(setup: Setup): Promise<Served> {
  const model = connect(setup);
  return serveChat(setup, async (request, response) => {
    const body = (await json(request)) as { messages: unknown };
    const messages = await convertToModelMessages(await validateUIMessages({ messages: body.messages }));
    const { stream } = streamText({ model, messages, ...settings });
    await pipeUIMessageStreamToResponse({ response, stream: toUIMessageStream({ stream }) });
  });
}
