import assert from 'node:assert/strict';
import { pipeChat, readChatRequest } from 'sluice-ai/ui';
import { maxTokens } from '../../content.js';
import { serveChat } from '../backend.js';
import type { Served, Setup } from '../contender.js';
import { connect } from './calls.js';

export function relay(setup: Setup): Promise<Served> {
  const provider = connect(setup);
  return serveChat(setup, async (request, response) => {
    const chat = await readChatRequest(request);
    assert.ok('message' in chat);
    await pipeChat(provider.streamEvents([chat.message], { maxTokens }), response);
  });
}
