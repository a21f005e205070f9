import { setImmediate as nextTurn } from 'node:timers/promises';
import { DatabaseSync } from 'node:sqlite';
import { createAgent } from 'sluice-ai/agent';
import { sqliteStore } from 'sluice-ai/store';
import { expect, onTestFinished, test, vi } from 'vitest';
import { approve, objectOf, principal, resultsIn, tool } from '../agent/harness.js';
import { collect, OPENAI_CHAT } from '../support/protocols.js';

const { AI_BASE_URL: baseUrl, AI_API_KEY: apiKey, AI_MODEL: model } = process.env;
if (!baseUrl || !apiKey || !model) {
  throw new Error('The live tests need a llama.cpp server: set AI_BASE_URL, AI_API_KEY and AI_MODEL.');
}

const city = { type: 'string', enum: ['Oslo', 'Lima'] };
const NOTE = 'Your seat is booked.';

/** Deltas that arrive together give one snapshot. This hands them over apart, however busy the machine is. */
async function pacedFetch(url, init) {
  const response = await fetch(url, init);
  async function* lines() {
    for (const line of (await response.text()).split(/(?<=\n)/)) yield await nextTurn(Buffer.from(line));
  }
  return new Response(lines(), response);
}

// llama.cpp calls no tool while it holds the reply to a schema.
const MUST_CALL = { toolChoice: 'required', providerOptions: { response_format: { type: 'text' } } };

// Of llama.cpp's endpoints, only Chat Completions holds a reply to a schema.
test('a typed run calls a tool, waits for its approval, and streams its output', async () => {
  // llama.cpp closes its socket after a stream though it advertises keep-alive, which can fail the next request.
  const provider = OPENAI_CHAT.create({
    baseUrl,
    apiKey,
    model,
    headers: { connection: 'close' },
    fetch: pacedFetch,
  });
  const db = new DatabaseSync(':memory:');
  onTestFinished(() => provider.close().finally(() => db.close()));
  const handler = vi.fn((_context, args) => `Booked ${args.city}.`);
  const agent = createAgent({
    provider,
    store: await sqliteStore(db),
    tools: [
      tool('book', { schema: objectOf({ city }), sideEffect: true, execution: 'requires-approval', handler }),
    ],
    output: objectOf({ city, note: { type: 'string', enum: [NOTE] } }),
    outputMode: 'native',
    // The model understands nothing, so the first step is made to call the tool, and the second has none.
    filterTools: (_name, { step }) => step === 1,
    modelOptions: ({ step }) => ({ temperature: 0, maxTokens: 1000, ...(step === 1 && MUST_CALL) }),
  });

  const { result: pause } = (await collect(agent.stream('Book a flight.', { principal }))).at(-1);
  expect(pause.status).toBe('paused');
  expect(pause.pending[0]).toMatchObject({
    name: 'book',
    arguments: { city: expect.stringMatching(/^(Oslo|Lima)$/) },
  });
  expect(handler).not.toHaveBeenCalled();

  const events = await collect(agent.resumeStream(pause.runId, approve(pause), { principal }));
  const { result } = events.at(-1);
  expect(handler.mock.calls.map(([, args]) => args)).toEqual(pause.pending.map((call) => call.arguments));
  expect(resultsIn(result.messages)[0]).toBe(`Booked ${pause.pending[0].arguments.city}.`);
  expect(result).toMatchObject({
    status: 'completed',
    output: { note: NOTE },
    ledger: { requests: 2, unknownTokens: 0 },
  });

  const snapshots = events.filter(({ type }) => type === 'partial_output').map(({ value }) => value);
  expect(snapshots.at(-1)).toEqual(result.output);
  expect(snapshots.length).toBeGreaterThan(1);
  for (const { note = '' } of snapshots) expect(NOTE.slice(0, note.length)).toBe(note);
});
