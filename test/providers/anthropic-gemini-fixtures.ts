import {
  createAnthropicProvider,
  createGeminiProvider,
  type AnthropicOptions,
  type ChatResult,
  type Message,
  type Provider,
} from 'sluice-ai';
import { createScriptedServer, type ScriptedReply } from 'sluice-ai/testing';
import { onTestFinished } from 'vitest';

/** A scripted server, which answers 'ok' once its replies run out, and a provider of each protocol on it. */
export async function setUp(replies: ScriptedReply[] = [], options: Partial<AnthropicOptions> = {}) {
  const server = await createScriptedServer(() => 'ok');
  server.enqueue(...replies);
  const { apiVersion = '2023-06-01', ...rest } = options;
  const shared = { baseUrl: server.baseUrl, apiKey: 'test-key', model: 'm', ...rest };
  const anthropic = createAnthropicProvider({ ...shared, apiVersion });
  const gemini = createGeminiProvider(shared);
  onTestFinished(async () => {
    await Promise.all([anthropic.close(), gemini.close()]);
    await server.close();
  });
  return { server, anthropic, gemini, sent: () => JSON.parse(JSON.stringify(server.requests.at(-1)!.body)) };
}

export const whole = (body: object) => ({
  raw: { headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) },
});

export const frames = (events: object[]) => ({
  raw: {
    headers: { 'content-type': 'text/event-stream' },
    body: events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(''),
  },
});

export async function streamed(provider: Provider) {
  for await (const event of provider.streamEvents('Hi')) if (event.type === 'finish') return event.result;
  throw new Error('The stream had no finish event.');
}

/** The history after a reply, as it comes back from a store. Each call has a result. */
export const nextTurn = (result: ChatResult): Message[] =>
  JSON.parse(
    JSON.stringify([
      { role: 'user', content: 'Hi' },
      result.message,
      result.toolCalls.length === 0
        ? { role: 'user', content: 'Go on' }
        : {
            role: 'tool',
            content: result.toolCalls.map(({ id }) => ({
              type: 'tool_result',
              callId: id,
              content: 'done',
            })),
          },
    ]),
  );

export const schema = { type: 'object', properties: { city: { type: 'string' } } };
export const bytes = new Uint8Array([1, 2, 3]);
