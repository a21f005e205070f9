import { createAgent } from 'sluice-ai/agent';
import { createToolExecutor, ToolRefusal } from 'sluice-ai/tools';
import { describe, expect, test, vi } from 'vitest';
import { failureOf, PROTOCOLS, setUp as setUpServer } from '../support/protocols.js';
import {
  calls,
  expectValidHistory,
  gate,
  objectOf,
  principal,
  rest,
  resultsIn,
  setUp,
  tool,
} from './harness.js';

const raise = (error) => () => {
  throw error;
};

test('calls run at once, and their results keep the order of the calls', async () => {
  const [slow, quick] = [gate(), gate()];
  const { run } = setUp([calls('slow', 'quick'), 'Done.'], {
    tools: [tool('slow', { handler: slow.wait }), tool('quick', { handler: quick.wait })],
  });
  const running = run();
  await Promise.all([slow.reached, quick.reached]);
  quick.open('second');
  await rest();
  slow.open('first');

  expect(resultsIn((await running).messages)).toEqual(['first', 'second']);
});

test('a sequential tool overlaps no other call', async () => {
  const log = [];
  async function handler(_context, { n }) {
    log.push(`+${n}`);
    await rest();
    log.push(`-${n}`);
  }
  const reply = calls(['any', { n: 1 }], ['any', { n: 2 }], ['alone', { n: 3 }], ['any', { n: 4 }]);
  const tools = [tool('any', { handler }), tool('alone', { handler, sequential: true })];
  await setUp([reply, 'Done.'], { tools }).run();

  expect(log.join(' ')).toBe('+1 +2 -1 -2 +3 -3 +4 -4');
});

test.each([
  ['invalid arguments', { schema: objectOf({ id: { type: 'string' } }) }, {}, /not valid[^]*id/],
  ['arguments that are not JSON', {}, '{"id": ', /again:\n- \$: is not valid JSON$/],
  ['arguments that repeat a key', {}, '{"id":1,"id":2}', /- \$: has an object that repeats a key$/],
  ['arguments with a number out of range', {}, '{"id":1e999}', /- \$: has a number that is out of range$/],
  ['arguments that are too deep', {}, '['.repeat(65) + ']'.repeat(65), /- \$: is nested over 64 deep$/],
  ['a denial', { authorize: () => false }, {}, /^Denied/],
  ['an exception', { handler: raise(new Error('password')) }, {}, /^The tool failed, and had no effect\.$/],
  ['a refusal', { sideEffect: true, handler: raise(new ToolRefusal('No stock.')) }, {}, /^No stock\.$/],
  ['a result that is too large', { handler: () => 'x'.repeat(2 ** 20 + 1) }, {}, /^The tool failed/],
])('the model is told of %s, and goes on', async (_name, spec, args, content) => {
  const { run, provider } = setUp([calls(['look', args]), 'Sorry.'], { tools: [tool('look', spec)] });
  const result = await run();

  expect(result.output).toBe('Sorry.');
  expect(provider.requests[1].messages.at(-1).content).toMatchObject([
    { isError: true, content: expect.stringMatching(content) },
  ]);
  await expectValidHistory(result.messages);
});

test('a tool that was not offered at this step does not run', async () => {
  const { run, provider } = setUp([calls('late', 'invented'), calls('late'), 'Done.'], {
    tools: [tool('early'), tool('late')],
    filterTools: async (name, { step }) => name === 'early' || step > 1,
  });
  const refusal = 'There is no such tool now. The tools are: early.';

  expect(resultsIn((await run()).messages)).toEqual([refusal, refusal, 'late']);
  expect(provider.requests.map(({ tools }) => tools.length)).toEqual([1, 2, 2]);
});

test('an uncertain call ends the run, and neither the calls after it nor the model get a turn', async () => {
  const pay = tool('pay', { sideEffect: true, sequential: true, handler: raise(new Error('reply lost')) });
  const { run, provider } = setUp(() => calls('look', 'pay', 'pay'), { tools: [tool('look'), pay] });
  const { status, receipts, messages } = await run();

  expect(status).toBe('uncertain');
  expect(receipts).toMatchObject([
    { name: 'look', state: 'succeeded' },
    { name: 'pay', state: 'uncertain' },
  ]);
  expect(resultsIn(messages).map((text) => text.split(':')[0])).toEqual(['look', 'Uncertain', 'Cancelled']);
  expect(provider.requests).toHaveLength(1);
  await expectValidHistory(messages);
});

test('a run that is stopped during its tools says of each call what is known', async () => {
  const [read, pay] = [gate(), gate()];
  const aborter = new AbortController();
  const { run, registry } = setUp([calls('look', 'read', 'pay')], {
    tools: [
      tool('look'),
      tool('read', { handler: read.wait }),
      tool('pay', { sideEffect: true, handler: pay.wait }),
    ],
  });
  const failing = failureOf(run({ signal: aborter.signal }));
  const [{ signal }] = await pay.reached;
  await rest();
  aborter.abort();
  const error = await failing;

  expect(error).toMatchObject({ code: 'cancelled', effect: 'unknown' });
  expect(signal.aborted).toBe(true);
  expect(resultsIn(error.messages).map((text) => text.split(':')[0])).toEqual([
    'look',
    'Cancelled',
    'Uncertain',
  ]);
  await expectValidHistory(error.messages);

  const closed = vi.fn();
  const closing = registry.close().then(closed);
  read.open();
  await rest();
  expect(closed).not.toHaveBeenCalled();
  pay.open();
  await closing;
});

test('calls past maxToolCalls fail the run before any of their turn is run', async () => {
  const handler = vi.fn();
  const { run } = setUp(() => calls('look', 'look'), { tools: [tool('look', { handler })], maxToolCalls: 3 });
  const error = await failureOf(run());

  expect(error.code).toBe('budget_exceeded');
  expect(handler).toHaveBeenCalledTimes(2);
  await expectValidHistory(error.messages);
});

test('keys such as __proto__ in arguments are inert data', async () => {
  const handler = vi.fn((_context, args) => args);
  const { run } = setUp([calls(['echo', '{"__proto__":{"admin":true}}']), 'Done.'], {
    tools: [tool('echo', { handler })],
  });
  const { messages } = await run();

  expect(handler.mock.calls[0][1].admin).toBeUndefined();
  expect(JSON.stringify(resultsIn(messages))).toBe('[{"__proto__":{"admin":true}}]');
});

describe.each(PROTOCOLS)('$protocol', (row) => {
  async function agentOn(script, handler) {
    const { provider } = await setUpServer(row, script);
    return createAgent({ provider, tools: [tool('pay', { sideEffect: true, handler })] });
  }

  test('calls that share an id stay apart, each with its own idempotency key', async () => {
    const keys = new Set();
    const pay = (n) => ({ id: 'same', name: 'pay', arguments: { n } });
    const agent = await agentOn(
      [{ toolCalls: [pay(1), pay(2)] }, { toolCalls: [pay(3)] }, 'Done.'],
      ({ idempotencyKey }, { n }) => keys.add(idempotencyKey) && n,
    );
    const { messages } = await agent.run('Go.', { principal });

    expect(resultsIn(messages)).toEqual([1, 2, 3]);
    expect(keys.size).toBe(3);
    await expectValidHistory(messages);
  });

  test('a call with no arguments gets an empty object', async () => {
    const args = row.protocol.startsWith('openai') ? '' : {};
    const agent = await agentOn([calls(['pay', args]), 'Done.'], (_context, given) => given);
    expect(resultsIn((await agent.run('Go.', { principal })).messages)).toEqual([{}]);
  });

  test('a call in a reply that the token cap cut off is never run', async () => {
    const handler = vi.fn();
    const agent = await agentOn([{ ...calls(['pay', { n: 1 }]), finishReason: 'length' }], handler);
    const error = await failureOf(agent.run('Go.', { principal }));

    expect(error.code).toBe('truncated');
    expect(handler).not.toHaveBeenCalled();
    await expectValidHistory(error.messages);
  });
});

describe('who a run acts for', () => {
  function withExecutor(script, tools) {
    let executor;
    const rig = setUp(script, ({ registry }) => {
      const authenticate = (token) => (token === 'good' ? principal : undefined);
      return { executor: (executor = createToolExecutor({ authenticate, tools, registry })) };
    });
    return { ...rig, executor };
  }

  test('an executor authenticates the host, and a tool registered later is offered', async () => {
    const { agent, executor } = withExecutor([calls('whoami'), 'Done.'], []);
    executor.register(tool('whoami', { handler: ({ principal, deps }) => [principal, deps] }));

    expect(resultsIn((await agent.run('Go.', { host: 'good', deps: 1 })).messages)).toEqual([[principal, 1]]);
  });

  test('a caller who is not known reaches no model', async () => {
    const { agent, provider } = withExecutor([], [tool('look')]);
    const own = setUp([], { tools: [tool('look')] });
    const attempts = [
      agent.run('Go.', { host: 'bad' }),
      agent.run('Go.', { principal }),
      own.agent.run('Go.'),
      own.agent.run('Go.', { host: 'good' }),
    ];

    expect((await Promise.all(attempts.map(failureOf))).map(({ code }) => code)).toEqual([
      'unauthenticated',
      ...Array(3).fill('invalid_request'),
    ]);
    expect([...provider.requests, ...own.provider.requests]).toEqual([]);
  });

  test('an executor that closes under a side effect leaves the run uncertain, whatever ran beside it', async () => {
    const work = gate();
    const { agent, executor } = withExecutor(
      [calls('read', 'pay')],
      [tool('read', { handler: work.wait }), tool('pay', { sideEffect: true, handler: work.wait })],
    );
    const running = agent.run('Go.', { host: 'good' });
    await work.reached;
    await rest();
    void executor.close();

    expect((await running).status).toBe('uncertain');
  });
});
