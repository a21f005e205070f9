import { once } from 'node:events';
import { createServer } from 'node:http';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { AbstractChat, DefaultChatTransport, lastAssistantMessageIsCompleteWithApprovalResponses } from 'ai';
import { pipeChat, pipeText, toChatResponse, toTextResponse } from 'sluice-ai/ui';
import { onTestFinished } from 'vitest';

/** The AI SDK's own client, holding its state as `useChat` does but with no framework. */
export class Chat extends AbstractChat {
  constructor(api, { messages = [], headers, ...options } = {}) {
    const state = {
      status: 'ready',
      error: undefined,
      messages,
      pushMessage: (message) => (state.messages = [...state.messages, structuredClone(message)]),
      popMessage: () => (state.messages = state.messages.slice(0, -1)),
      replaceMessage: (at, message) => (state.messages = state.messages.with(at, structuredClone(message))),
      snapshot: (value) => structuredClone(value),
    };
    super({ transport: new DefaultChatTransport({ api, headers }), state, ...options });
  }

  get parts() {
    return this.lastMessage.parts.filter(({ type }) => type !== 'step-start');
  }

  get text() {
    return this.parts.map((part) => (part.type === 'text' ? part.text : '')).join('');
  }

  /** Answers every open approval, and resolves when the server has replied. */
  async answer(approved, reason) {
    for (const { state, approval } of this.parts)
      if (state === 'approval-requested')
        await this.addToolApprovalResponse({ id: approval.id, approved, reason });
    if (!lastAssistantMessageIsCompleteWithApprovalResponses(this))
      throw new Error('useChat would not send this.');
    await this.sendMessage();
  }
}

export async function listen(handler) {
  const server = createServer((request, response) => void handler(request, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}/`;
}

/** Serves a web `Response` as a framework would. */
const throughWeb = (toResponse) => async (source, response, options) => {
  const web = toResponse(source, options);
  response.writeHead(web.status, Object.fromEntries(web.headers));
  await pipeline(Readable.fromWeb(web.body), response).catch(() => {});
};

export const OUTLETS = [
  { name: 'a Node response', chat: pipeChat, text: pipeText },
  { name: 'a web Response', chat: throughWeb(toChatResponse), text: throughWeb(toTextResponse) },
];

/** Serves one source. `ended` is what `onEnd` was given. */
export async function serve(relay, source, options) {
  let onEnd;
  const ended = new Promise((resolve) => (onEnd = resolve));
  return { ended, url: await listen((_, response) => relay(source, response, { onEnd, ...options })) };
}

export async function ask(url, options) {
  const chat = new Chat(url, options);
  await chat.sendMessage({ text: 'Hello' });
  return chat;
}

/** Reads a body until it has shown this text. */
export async function readUntil(reader, wanted) {
  let seen = '';
  while (!seen.includes(wanted)) seen += Buffer.from((await reader.read()).value).toString();
  return seen;
}
