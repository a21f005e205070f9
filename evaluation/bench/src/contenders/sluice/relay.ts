import assert from 'node:assert/strict';
import type { IncomingMessage } from 'node:http';
import type { Provider } from 'sluice-ai';
import { pipeChat, pipeText, readChatRequest, toChatResponse, toTextResponse } from 'sluice-ai/ui';
import { maxTokens } from '../../content.js';
import { serveChat, serveWebChat } from '../backend.js';
import type { Served, Setup } from '../contender.js';
import { connect } from './calls.js';

async function ask(
  provider: Provider,
  request: IncomingMessage | Request,
): Promise<ReturnType<Provider['streamEvents']>> {
  const chat = await readChatRequest(request);
  assert.ok('message' in chat);
  return provider.streamEvents([chat.message], { maxTokens });
}

export function relay(setup: Setup): Promise<Served> {
  const provider = connect(setup);
  const pipe = setup.workload.plainText ? pipeText : pipeChat;
  return serveChat(setup, async (request, response) => pipe(await ask(provider, request), response));
}

export function webRelay(setup: Setup): Promise<Served> {
  const provider = connect(setup);
  const respond = setup.workload.plainText ? toTextResponse : toChatResponse;
  return serveWebChat(setup, async (request) => respond(await ask(provider, request)));
}
