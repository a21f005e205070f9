import * as fc from 'fast-check';
import { AiError } from 'sluice-ai';
import { describe, expect, test } from 'vitest';
import { failureOf } from '../support/protocols.js';
import { STORES } from '../support/stores.js';
import { calls, expectValidHistory, OSLO, resultsIn, tool, WEATHER } from './harness.js';
import { cluster } from './stored.js';

/** Hosts have rows like this one in their databases. Never edit it: a new format gets a fixture of its own. */
const FORMAT_1 = {
  format: 1,
  messages: [{ role: 'user', content: 'Go.' }],
  pending: [{ role: 'user', content: 'And a receipt.' }],
  receipts: [{ id: 'c1', name: 'look', executionId: 'e1', state: 'succeeded' }],
  decided: ['c0'],
  offered: ['pay', 'look', 'sign'],
  budget: { maxRequests: 5 },
  hasAccount: false,
  steps: 1,
  toolCalls: 3,
  outputRetries: 0,
  requestId: 'request-7',
  turn: {
    content: [
      { type: 'thinking', text: 'Hm.', native: { protocol: 'anthropic', data: { signature: 'signed' } } },
      { type: 'tool_call', id: 'call_1', name: 'look', arguments: {} },
      { type: 'tool_call', id: 'call_2', name: 'pay', arguments: { amount: 5 } },
      { type: 'tool_call', id: 'call_3', name: 'sign', arguments: {} },
      { type: 'tool_call', id: 'call_4', name: 'final_result', arguments: { city: 'Lima', degrees: 20 } },
    ],
    calls: [
      { id: 'c1', status: 'done', result: { content: 'seen' } },
      { id: 'c2', status: 'deferred', mode: 'requires-approval' },
      { id: 'c3', status: 'deferred', mode: 'external' },
      { id: 'c4', status: 'done', result: { content: 'The final answer was accepted.' } },
    ],
    candidate: {
      name: 'result',
      value: { city: 'Lima', degrees: 20 },
      json: '{"city":"Lima","degrees":20}',
      callId: 'c4',
    },
  },
  entries: [
    {
      provider: 'scripted',
      state: 'reported',
      tokens: 15,
      costMicros: 3,
      pricing: { id: 'list', version: '1', currency: 'USD' },
      usage: { inputTokens: 10, outputTokens: 5, totalTokens: 15 },
    },
  ],
  remainingMs: 1_000_000,
};
const DECISIONS = [
  { id: 'c2', action: 'approve' },
  { id: 'c3', action: 'result', value: 'signed' },
];

const pathsIn = (value) =>
  typeof value === 'object'
    ? Object.entries(value).flatMap(([key, inner]) => [
        [key],
        ...pathsIn(inner).map((path) => [key, ...path]),
      ])
    : [];

function mutated([path, value]) {
  const copy = structuredClone(FORMAT_1);
  path.slice(0, -1).reduce((inner, key) => inner[key], copy)[path.at(-1)] = value;
  return JSON.stringify(copy);
}

describe.each(STORES)('$name', ({ create }) => {
  async function withStoredRun() {
    const rig = await cluster(create, {
      pay: { execution: 'requires-approval' },
      tools: [tool('look'), tool('sign', { execution: 'external' })],
      output: WEATHER,
      script: () => calls(['final_result', OSLO]),
    });
    let count = 0;
    async function insert(state) {
      await rig.db.query(`
        INSERT INTO sluice_runs (id, agent, version, tenant, subject, status, revision, token, updated_at, state)
        VALUES ('run-${++count}', 'agent', '1', 'acme', 'ada', 'paused', 1, 't', 0, '${state.replaceAll("'", "''")}')`);
      return `run-${count}`;
    }
    return { ...rig, resumeFrom: async (state) => rig.a.resume(await insert(state), DECISIONS) };
  }

  test('a run that was stored in format 1 opens', async () => {
    const { a, resumeFrom, payments } = await withStoredRun();
    const result = await resumeFrom(JSON.stringify(FORMAT_1));

    expect(result).toMatchObject({ output: OSLO, ledger: { requests: 2, accountedTokens: 30 } });
    expect(resultsIn(result.messages).slice(0, 3)).toEqual(['seen', 'paid', 'signed']);
    expect(payments).toMatchObject([{ args: { amount: 5 }, key: 'run-1:c2' }]);
    expect(a.provider.requests[0].requestId).toBe('request-7');
    expect(a.provider.requests[0].messages.slice(2)).toMatchObject([
      { content: FORMAT_1.turn.content },
      { role: 'tool' },
      FORMAT_1.pending[0],
    ]);
  });

  test.each([
    ['version_mismatch', JSON.stringify({ ...FORMAT_1, format: 2 })],
    ['store_failed', JSON.stringify(FORMAT_1).slice(0, 200)],
  ])('a run that cannot be read gives %s, and is left as it is', async (code, state) => {
    const { a, resumeFrom } = await withStoredRun();
    expect((await failureOf(resumeFrom(state))).code).toBe(code);
    expect(await a.statuses()).toEqual(['paused']);
  });

  test('a stored run that was changed in any place gives a result or a typed error', async () => {
    const { resumeFrom } = await withStoredRun();
    const plausible = fc.constantFrom(
      undefined,
      null,
      0,
      2 ** 53 - 1,
      '',
      [],
      {},
      true,
      'open',
      'done',
      'uncertain',
      'c2',
      'call_2',
      'pay',
    );
    const mutation = fc.tuple(
      fc.constantFrom(...pathsIn(FORMAT_1)),
      fc.oneof(plausible, plausible, fc.jsonValue({ maxDepth: 2 })),
    );
    const endings = new Set();

    await fc.assert(
      fc.property(mutation.map(mutated), async (state) => {
        const ending = await resumeFrom(state).catch((error) => error);
        const { status, code, messages } = ending;
        endings.add(status ?? code);
        expect(status !== undefined || ending instanceof AiError).toBe(true);
        expect(code).not.toBe('internal');
        if (messages) await expectValidHistory(messages);
      }),
      { seed: 6, numRuns: 400 },
    );
    expect([...endings]).toEqual(expect.arrayContaining(['completed', 'store_failed', 'invalid_request']));
  });
});
