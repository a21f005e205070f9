import { createAgent, createPendingMessageQueue } from 'sluice-ai/agent';
import { describe, expect, test } from 'vitest';
import { collect, failureOf, PROTOCOLS, setUp as setUpServer, until } from '../support/protocols.js';
import { STORES } from '../support/stores.js';
import {
  approve,
  calls,
  expectValidHistory,
  gate,
  OSLO,
  principal,
  resultsIn,
  tool,
  WEATHER,
} from './harness.js';
import { callsThenDone, cluster } from './stored.js';

const pay = { execution: 'requires-approval' };
const bob = { ...principal, subject: 'bob' };
const codeOf = async (work) => (await failureOf(work)).code;

describe.each(STORES)('$name', ({ create }) => {
  async function paused(options = {}, runOptions = {}) {
    const rig = await cluster(create, { pay, ...options });
    const pause = await rig.a.run(runOptions);
    expect(pause.status).toBe('paused');
    return { ...rig, pause, runId: pause.runId };
  }

  test('only a run that began throws a history, so a host that stores one never wipes its chat', async () => {
    const { a, pause, runId, replica } = await paused();
    const newer = await replica({ version: '2' });
    const signal = AbortSignal.abort();
    const refusals = [
      await failureOf(a.resume(runId, [])),
      await failureOf(newer.resume(runId, approve(pause))),
      await failureOf(a.resume(runId, approve(pause), { signal })),
      await failureOf(collect(a.agent.resumeStream(runId, [], { principal }))),
      await failureOf(a.agent.run(5, { principal })),
      await failureOf(a.agent.run('Go.')),
      await failureOf(a.run({ signal })),
    ];
    const failing = await replica({ script: [{ error: { status: 400 } }] });
    const failure = await failureOf(failing.resume(runId, approve(pause)));
    refusals.push(await failureOf(a.resume(runId, approve(pause))));

    for (const refusal of refusals)
      expect([refusal.name, refusal.effect, 'messages' in refusal]).toEqual(['AiError', 'none', false]);
    expect([failure.name, resultsIn(failure.messages)]).toEqual(['AgentRunError', ['paid']]);
  });

  test('an approved call runs once, on another replica, without repeating the request', async () => {
    const { pause, runId, replica, payments } = await paused();
    expect(pause.pending).toMatchObject([
      { name: 'pay', arguments: { amount: 5 }, execution: 'requires-approval' },
    ]);
    expect(payments).toEqual([]);
    await expectValidHistory(pause.messages);

    const b = await replica();
    const result = await b.resume(runId, approve(pause));

    expect(result).toMatchObject({ runId, output: 'Done.', ledger: { requests: 2 } });
    expect(payments).toMatchObject([{ args: { amount: 5 }, principal }]);
    expect(b.provider.requests.map(({ messages }) => resultsIn(messages))).toEqual([['paid']]);
    expect(await b.statuses()).toEqual(['completed']);
  });

  test('a stream tells of the pause, and another goes on from it', async () => {
    const { a } = await cluster(create, { pay, script: callsThenDone('pay', 'pay') });
    const [first, second, { type, result }] = (await collect(a.agent.stream('Go.', { principal }))).slice(-3);
    expect([first.type, second.type, type]).toEqual(['tool_deferred', 'tool_deferred', 'stopped']);

    const decisions = [
      { id: first.id, action: 'approve' },
      { id: second.id, action: 'deny', reason: `!${'😀'.repeat(5000)}` },
    ];
    const events = await collect(a.agent.resumeStream(result.runId, decisions, { principal }));
    expect(events.slice(0, 4)).toMatchObject([
      { type: 'run_start', runId: result.runId },
      { type: 'tool_result', id: second.id, state: 'denied', content: `Denied: !${'😀'.repeat(999)}` },
      { type: 'tool_result', id: first.id, state: 'succeeded' },
      { type: 'step_start', step: 2 },
    ]);
    expect(events.at(-1).type).toBe('final_result');
  });

  test('only the calls that need it wait, and the others are not run again', async () => {
    const { a, pause, runId, payments } = await paused({
      pay: { execution: ({ amount }) => (amount > 100 ? 'requires-approval' : 'immediate') },
      script: callsThenDone(['pay', { amount: 500 }], ['pay', { amount: 1 }]),
    });
    await a.resume(runId, approve(pause));
    expect(payments.map(({ args }) => args.amount)).toEqual([1, 500]);
  });

  test('decisions that are missing, unknown or malformed are refused, and leave the pause usable', async () => {
    const { a, pause, runId, payments } = await paused({ script: callsThenDone('pay', 'pay') });
    const [one, two] = approve(pause);
    const refused = [
      [one],
      [one, one],
      [one, two, { id: 'invented', action: 'approve' }],
      [one, { ...two, id: pause.pending[1].callId }],
      [one, { ...two, arguments: { amount: 5000 } }],
      [one, { ...two, action: 'result', value: 'paid' }],
      [one, { ...two, action: 'yes' }],
      [one, { ...two, action: 'deny', reason: 1 }],
      [one, null],
      'approve',
    ];
    for (const decisions of refused) expect(await codeOf(a.resume(runId, decisions))).toBe('invalid_request');
    expect(payments).toEqual([]);

    pause.pending[0].arguments.amount = 5000;
    await a.resume(runId, [two, one]);
    expect(payments.map(({ args }) => args)).toEqual([{}, {}]);
  });

  test('a sweep that finds its run resumed and paused by another replica gets a conflict', async () => {
    const { a, replica, payments } = await cluster(create, { pay, script: [{ stall: 'before-headers' }] });
    const running = a.run();
    await a.provider.request(0);
    await a.registry.close({ graceMs: 0 });
    const { runId, status } = await running;
    expect(status).toBe('suspended');
    const b = await replica({ script: callsThenDone('pay') });
    const pause = await b.resume(runId);

    expect([pause.status, await codeOf(b.resume(runId))]).toEqual(['paused', 'conflict']);
    await b.resume(runId, approve(pause));
    expect(payments).toHaveLength(1);
  });

  test('of two replicas that approve at once, one gets a conflict', async () => {
    const { a, replica, pause, runId, payments } = await paused();
    const b = await replica();
    const outcomes = await Promise.allSettled([a, b].map(({ resume }) => resume(runId, approve(pause))));

    expect(outcomes.map(({ value, reason }) => value?.status ?? reason.code)).toEqual(
      expect.arrayContaining(['completed', 'conflict']),
    );
    expect(payments).toHaveLength(1);
  });

  test('a denial is final, though the run has paused again on the same call', async () => {
    const { a, pause, runId, payments } = await paused({
      script: () => ({ toolCalls: [{ id: 'same', name: 'pay', arguments: {} }] }),
    });
    const again = await a.resume(runId, [{ id: pause.pending[0].id, action: 'deny' }]);

    expect(resultsIn(again.messages)[0]).toMatch(/^Denied/);
    expect(await codeOf(a.resume(runId, approve(pause)))).toBe('conflict');
    expect(payments).toEqual([]);
    expect(await a.statuses()).toEqual(['paused']);
  });

  test('an approved call is authorized again', async () => {
    const authorize = ({ deps }) => deps.allowed;
    const { a, pause, runId, payments } = await paused(
      { pay: { ...pay, authorize } },
      { deps: { allowed: true } },
    );
    const { messages } = await a.resume(runId, approve(pause), { deps: { allowed: false } });

    expect(resultsIn(messages)).toEqual(['Denied: this call is not permitted.']);
    expect(payments).toEqual([]);
  });

  test('another tenant, subject or agent cannot resume or cancel a run, or learn that it exists', async () => {
    const { a, replica, pause, runId } = await paused({
      authorizeResume: ({ principal }) => principal.subject !== 'bob',
    });
    const other = await replica({ name: 'other' });
    const newer = await replica({ version: '2' });
    const stranger = { ...principal, tenant: 'rival' };
    const told = async (work) => {
      const { name, code, message, effect, ledger, messages } = await failureOf(work);
      return { name, code, message, effect, ledger, messages };
    };
    const unknown = await told(a.resume('no-such-run', approve(pause)));
    expect(unknown).toMatchObject({
      name: 'AiError',
      code: 'not_found',
      ledger: undefined,
      messages: undefined,
    });

    for (const [{ agent }, principal] of [
      [a, stranger],
      [a, bob],
      [newer, stranger],
      [other, { ...bob, subject: 'ada' }],
    ]) {
      expect(await told(agent.resume(runId, approve(pause), { principal }))).toEqual(unknown);
      expect(await told(agent.resume(runId, [], { principal }))).toEqual(unknown);
      expect(await told(agent.cancel(runId, { principal }))).toEqual(unknown);
    }
    expect(await a.agent.runs({ tenant: 'rival' })).toEqual([]);
    expect(await a.statuses()).toEqual(['paused']);
  });

  test('authorizeResume admits a colleague with true alone, and the tool still runs as the initiator', async () => {
    const { a, replica, pause, runId, payments } = await paused();
    const asked = [];
    const answers = [() => 'yes', () => Promise.reject(new Error('down')), () => true];
    const b = await replica({ authorizeResume: (request) => answers[asked.push(request) - 1]() });
    const asBob = ({ resume }) => resume(runId, approve(pause), { principal: bob });

    expect([await codeOf(asBob(a)), await codeOf(asBob(b)), await codeOf(asBob(b))]).toEqual([
      'not_found',
      'not_found',
      'callback_failed',
    ]);
    await asBob(b);
    expect(asked[2]).toMatchObject({ runId, action: 'resume', principal: bob, initiator: principal });
    expect(payments).toMatchObject([{ principal }]);
  });

  test('another version of the agent is refused, naming both, and the pause stays usable', async () => {
    const { a, replica, pause, runId } = await paused({ version: 'blue' });
    const error = await failureOf((await replica({ version: 'green' })).resume(runId, approve(pause)));

    expect(error).toMatchObject({ code: 'version_mismatch', message: expect.stringMatching(/blue.*green/) });
    expect((await a.resume(runId, approve(pause))).status).toBe('completed');
  });

  test('a pause expires', async () => {
    const { a, db, pause, runId, payments } = await paused({ pauseTtlMs: 3_600_000 });
    await db.age(3_600_000);

    expect(await codeOf(a.resume(runId, approve(pause)))).toBe('run_expired');
    expect(await a.statuses()).toEqual(['expired']);
    expect(payments).toEqual([]);
  });

  test('a cancelled pause cannot be approved', async () => {
    const { a, pause, runId } = await paused();
    expect([await a.agent.cancel(runId, { principal }), await a.agent.cancel(runId, { principal })]).toEqual([
      true,
      false,
    ]);
    expect(await codeOf(a.resume(runId, approve(pause)))).toBe('conflict');
  });

  test('an approval that is cancelled as it is claimed is not left for another replica to pay', async () => {
    const { a, pause, runId } = await paused();
    const aborter = new AbortController();
    a.hooks.claim = (proceed) => (aborter.abort(), proceed());

    expect(await codeOf(a.resume(runId, approve(pause), { signal: aborter.signal }))).toBe('cancelled');
    await a.registry.close();
    expect(await a.statuses()).toEqual(['cancelled']);
  });

  test.each(PROTOCOLS.filter(({ protocol }) => protocol !== 'openai-chat'))(
    'what $protocol signed survives a pause, and goes back to no other protocol',
    async (row) => {
      const store = await (await create()).open();
      async function agentOn(protocol, script) {
        const { provider, server } = await setUpServer(protocol, script);
        return { server, agent: createAgent({ provider, store, tools: [tool('pay', pay)] }) };
      }

      for (const next of PROTOCOLS) {
        const first = await agentOn(row, [{ thinking: 'Hm.', ...calls('pay') }]);
        const pause = await first.agent.run('Go.', { principal });
        const [, signature] = /"(?:signature|thoughtSignature|encrypted_content)":"([^"]+)"/.exec(
          JSON.stringify(pause.messages),
        );
        const { agent, server } = await agentOn(next, ['Done.']);
        await agent.resume(pause.runId, approve(pause), { principal });

        expect(JSON.stringify(server.requests[0].body).includes(signature)).toBe(next === row);
      }
    },
  );

  test('of eight runs at once with money for one, one is sent', async () => {
    const model = gate();
    const { a } = await cluster(create, { script: model.wait });
    const account = a.store.account('acme', { period: 'total', maxTotalTokens: 10_000 });
    const outcomes = [];
    const runs = Array.from({ length: 8 }, () =>
      a.run({ budget: { account } }).then(
        ({ status }) => outcomes.push(status),
        ({ code }) => outcomes.push(code),
      ),
    );
    await until(() => outcomes.length === 7);
    model.open('Done.');
    await Promise.all(runs);

    expect(outcomes).toEqual([...Array(7).fill('budget_exceeded'), 'completed']);
    expect(a.provider.requests).toHaveLength(1);
  });

  describe('an external call', () => {
    const external = { execution: 'external' };
    const supply = ({ pending }, more) => [
      { id: pending[0].id, action: 'result', value: { ok: 1 }, ...more },
    ];

    test.each([{}, { isError: true }])('takes a result, and no approval (%j)', async (more) => {
      const { a, pause, runId, payments } = await paused({ pay: external });
      for (const decisions of [approve(pause), supply(pause, { value: () => 1 })])
        expect(await codeOf(a.resume(runId, decisions))).toBe('invalid_request');
      const { messages } = await a.resume(runId, supply(pause, more));

      expect(messages[2].content).toEqual([
        { type: 'tool_result', callId: pause.pending[0].callId, content: { ok: 1 }, ...more },
      ]);
      expect(payments).toEqual([]);
    });

    test('whose result is no longer authorized is withheld, and is not shown as not run', async () => {
      const { replica, pause, runId } = await paused({ pay: external });
      const b = await replica({ pay: { ...external, authorize: () => false } });
      expect(resultsIn((await b.resume(runId, supply(pause))).messages)).toEqual([
        expect.stringMatching(/^Withheld/),
      ]);
    });

    test('is not shown as not run if the resume that supplies its result is cancelled', async () => {
      const { replica, pause, runId } = await paused({ pay: external });
      const aborter = new AbortController();
      const b = await replica({ pay: { ...external, authorize: () => (aborter.abort(), true) } });
      const { messages } = await failureOf(b.resume(runId, supply(pause), { signal: aborter.signal }));
      expect(resultsIn(messages)).toEqual([expect.stringMatching(/^Withheld/)]);
    });

    test('that has its result is not run by a tool that has since become immediate', async () => {
      const { replica, pause, runId, payments } = await paused({ pay: external });
      const b = await replica({ pay: { execution: 'immediate' } });
      expect(resultsIn((await b.resume(runId, supply(pause))).messages)).toEqual([{ ok: 1 }]);
      expect(payments).toEqual([]);
    });

    test('that was approved before it became external pauses again, and can be decided', async () => {
      const { replica, pause, runId } = await paused();
      const b = await replica({ pay: external });
      const again = await b.resume(runId, approve(pause));
      expect(await codeOf(b.resume(runId, approve(pause)))).toBe('conflict');
      expect((await b.resume(runId, supply(again))).status).toBe('completed');
    });
  });

  test.each([
    ['is kept', (output) => output, 1],
    ['is asked for again if it is not JSON', (output) => ({ ...output, at: new Date(0) }), 2],
  ])('an output beside a call that waits %s', async (_name, validator, requests) => {
    const { a, pause, runId, payments } = await paused({
      script: [calls('pay', ['final_result', OSLO]), calls(['final_result', OSLO])],
      output: WEATHER,
      validators: [validator],
    });
    expect(await a.resume(runId, approve(pause))).toMatchObject({
      output: validator(OSLO),
      ledger: { requests },
    });
    expect(payments).toHaveLength(1);
  });

  test('a pause closes the queue and keeps its messages for the resume', async () => {
    const pendingMessages = createPendingMessageQueue();
    const authorize = ({ deps }) => (deps?.enqueue('And a receipt.'), true);
    const { a, pause, runId } = await paused(
      { pay: { ...pay, authorize } },
      { pendingMessages, deps: pendingMessages },
    );
    expect(pendingMessages.closed).toBe(true);
    const { messages } = await a.resume(runId, approve(pause));

    expect(messages.slice(2)).toMatchObject([
      { role: 'tool' },
      { content: 'And a receipt.' },
      { role: 'assistant' },
    ]);
  });

  test.each([
    ['requests', {}, { budget: { maxRequests: 1 } }],
    [
      'tokens',
      {
        budget: {
          maxTotalTokens: 20,
          maxOutputTokensPerAttempt: 10,
          estimator: { id: 'one', estimate: () => 1 },
        },
      },
      {},
    ],
    ['tool calls', { maxToolCalls: 1 }, {}],
  ])('the limit on %s is carried across a pause', async (_name, options, runOptions) => {
    const { a, pause, runId } = await paused({ ...options, script: () => calls('pay') }, runOptions);
    expect(await codeOf(a.resume(runId, approve(pause)))).toBe('budget_exceeded');
  });

  test("a run's account must be passed again", async () => {
    const { a } = await cluster(create, { pay });
    const budget = { account: a.store.account('acme', { period: 'total', maxTotalTokens: 100_000 }) };
    const pause = await a.run({ budget });

    expect(await codeOf(a.resume(pause.runId, approve(pause)))).toBe('invalid_request');
    expect((await a.resume(pause.runId, approve(pause), { budget })).status).toBe('completed');
  });

  test('the deadline stops during a pause, and what was spent stays spent', async () => {
    const answer = gate();
    const { a } = await cluster(create, {
      pay,
      timeoutMs: 1000,
      script: callsThenDone('slow', 'pay'),
      tools: [tool('slow', { sequential: true, handler: () => a.clock.increment(600) })],
      validators: [answer.wait],
    });
    const pause = await a.run();
    a.clock.increment(5000);
    const failing = failureOf(a.resume(pause.runId, approve(pause)));
    const [, { signal }] = await answer.reached;
    a.clock.increment(399);
    expect(signal.aborted).toBe(false);
    a.clock.increment(1);

    expect((await failing).code).toBe('timeout');
  });

  test('a run that outgrows maxStateBytes fails, and does not act', async () => {
    const { a, payments } = await cluster(create, {
      script: [calls(['pay', { note: 'x'.repeat(5000) }])],
      maxStateBytes: 2000,
    });
    expect(await codeOf(a.run())).toBe('request_too_large');
    expect(payments).toEqual([]);
  });
});
