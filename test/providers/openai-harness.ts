import { onTestFinished } from 'vitest';

export const user = { role: 'user', content: 'Hi' };
export const bytes = new Uint8Array([1, 2, 3]);
export const weather = { name: 'weather', schema: { type: 'object', properties: { n: { type: 'number' } } } };

/** The next turn's history, after it was stored as JSON. */
export function followUp({ message, toolCalls }) {
  const results = toolCalls.map(({ id }) => ({ type: 'tool_result', callId: id, content: { degrees: 21 } }));
  return JSON.parse(
    JSON.stringify([user, message, results.length > 0 ? { role: 'tool', content: results } : user]),
  );
}

function respond(reply) {
  if (!Array.isArray(reply)) return Response.json(reply);
  const frames = reply.map((frame) => `data: ${JSON.stringify(frame)}\n\n`).join('');
  return new Response(`${frames}data: [DONE]\n\n`, { headers: { 'content-type': 'text/event-stream' } });
}

/** Opens providers on an injected `fetch`, so that any host name stays offline. An array is a stream's frames. */
export const harness =
  (create) =>
  (replies, options = {}) => {
    const sent: { headers: Headers; body: ReturnType<typeof JSON.parse> }[] = [];
    const fetch = async (_url, init) => {
      sent.push({
        headers: new Headers(init.headers),
        body: await new Response(init.body).json(),
      });
      return respond(replies[sent.length - 1]);
    };
    const provider = create({
      baseUrl: 'https://gateway.test/v1',
      apiKey: 'test-key',
      model: 'm',
      fetch,
      ...options,
    });
    onTestFinished(() => provider.close());
    async function streamed(callOptions = {}) {
      let last;
      for await (const event of provider.streamEvents('Hi', callOptions)) last = event;
      return last.result;
    }
    return { provider, sent, streamed };
  };
