import { AiError } from 'sluice-ai';
import { OutputRetry } from 'sluice-ai/agent';
import { Handle, runMachine } from 'sluice-ai/machines';
import { expect, vi } from 'vitest';
import { principal, resultsIn } from '../agent/harness.js';
import { LIMITS, startRun, TIMEOUT_MS } from './run-rig.js';

/** What each state waits for. */
const AWAITED = {
  queued: 'host',
  active: 'model',
  streaming: 'model',
  executing: 'host',
  concluding: 'host',
  saving: 'checkpoint',
  stopping: 'release',
};
const PATIENCE = { interval: 1, timeout: 10_000 };

/** Even before the step in flight has ended, a message that would be dropped is refused. */
function expectCancelling(rig) {
  expect(() => rig.queue.enqueue('One more thing.')).toThrow('The run has stopped');
  expect(rig.state()).toBe('cancelling');
}

/**
 * One run, with room for one tool call. `call` is the tool whose call is open, `row` is the run's status in the
 * store, and `deaf` says that a handler is still running after its abort.
 */
export function runModel({ store, stream }, inspect) {
  const stored = store !== undefined;
  const within =
    (...states) =>
    (facts) =>
      states.includes(facts.state);
  const asking = within('active', 'streaming');
  const working = within('queued', 'active', 'streaming', 'executing', 'concluding', 'saving');

  // What a user should see next.
  const over = ({ deaf, doubt }) => (deaf ? 'finishing' : doubt ? 'uncertain' : 'settled');
  const report = (facts, outcome, row) => ({ ...facts, outcome, row: facts.row && row, state: over(facts) });
  const fail = (facts, code) =>
    report(facts, code, { cancelled: 'cancelled', store_failed: 'suspended' }[code] ?? 'failed');
  const stop = (facts, ending) =>
    stored
      ? { ...facts, state: 'stopping', ending }
      : report({ ...facts, doubt: ending === 'uncertain' }, ending);
  function goOn(facts, unsaved) {
    if (stored && facts.draining) return stop(facts, 'suspended');
    if (stored && unsaved) return { ...facts, state: 'saving' };
    if (facts.call === 'ask') return stop(facts, 'paused');
    if (facts.call) return { ...facts, state: 'executing', executions: 1 };
    return { ...facts, state: 'active', requests: facts.requests + 1 };
  }
  /** The work in flight is cut short. A payment or a request is then in doubt. */
  const cut = (facts) => ({
    ...facts,
    deaf: facts.state === 'executing',
    doubt: asking(facts) || (facts.state === 'executing' && facts.call === 'pay'),
  });

  // What the chart hears.
  const ended = (type) => (facts, progress) => ({
    type,
    progress: {
      turn: 'none',
      toolCalls: facts.toolCalls,
      outputRetries: 0,
      draining: facts.draining,
      ...progress,
    },
  });
  const [done, failed] = [ended('step.done'), ended('step.failed')];
  const stopped = (facts, progress) => [done(facts, progress), ...(stored ? [] : [done(facts)])];
  const turnDone = (facts) => [done(facts, { turn: 'done' }), done(facts, { unsaved: true })];
  const cutTurn = (facts) =>
    facts.state === 'executing' && facts.call === 'pay' ? { turn: 'uncertain' } : {};

  const calling = (name) => ({
    when: (facts) => asking(facts) && (stored || name !== 'ask'),
    gives: (facts) =>
      facts.toolCalls > 0
        ? fail(facts, 'budget_exceeded')
        : goOn({ ...facts, call: name, toolCalls: 1 }, true),
    events: (facts) => [done(facts, { turn: 'open', toolCalls: facts.toolCalls + 1, unsaved: true })],
    run: (rig) => rig.callTool(name),
  });

  const steps = {
    'the caller is authenticated': {
      when: within('queued'),
      gives: (facts) => goOn({ ...facts, row: stored ? 'running' : undefined }, false),
      events: (facts) => [done(facts)],
      run: (rig) => rig.answer('host', principal),
    },
    'the caller is not known': {
      when: within('queued'),
      gives: (facts) => fail(facts, 'unauthenticated'),
      events: (facts) => [failed(facts)],
      run: (rig) => rig.answer('host', undefined),
    },
    'text arrives': {
      when: (facts) => stream && facts.state === 'active',
      gives: () => ({ state: 'streaming' }),
      events: () => [{ type: 'output' }],
      run: (rig) => rig.answer('model', 'Well.'),
    },
    'the model calls a tool that reads': calling('look'),
    'the model calls a tool that pays': calling('pay'),
    'the model calls a tool that needs approval': calling('ask'),
    'the model calls a tool whose actor crashes': {
      when: (facts) => !stored && asking(facts) && facts.toolCalls === 0,
      gives: (facts) => goOn({ ...facts, toolCalls: 1 }),
      events: (facts) => [
        done(facts, { turn: 'open' }),
        { type: 'xstate.error.actor.tool' },
        ...turnDone(facts),
      ],
      run(rig) {
        rig.onInspect = ({ action }) => (rig.clock.faulty ||= action?.type === 'execute');
        rig.callTool('look');
      },
    },
    'the model answers': {
      when: asking,
      gives: () => ({ state: 'concluding' }),
      events: (facts) => [done(facts, { turn: 'done' })],
      run: (rig) => rig.callTool('final_finished'),
    },
    'the grace ends as the answer is taken': {
      when: (facts) => stored && asking(facts),
      gives: (facts) => stop(facts, 'completed'),
      events: (facts) => [done(facts, { turn: 'done' }), { type: 'close' }, done(facts, { answered: true })],
      run(rig) {
        rig.onInspect = ({ action }) => action?.type === 'concludeTurn' && void rig.agent.close();
        rig.callTool('final_plain');
      },
    },
    'the output function returns': {
      when: within('concluding'),
      gives: (facts) => stop(facts, 'completed'),
      events: (facts) => stopped(facts, { answered: true }),
      run: (rig) => rig.answer('host', 'Done.'),
    },
    'the output function refuses': {
      when: within('concluding'),
      gives: (facts) => fail(facts, 'invalid_output'),
      events: (facts) => [done(facts, { outputRetries: 1 })],
      run: (rig) => rig.answer('host', new OutputRetry('No.')),
    },
    'the tool returns': {
      when: within('executing'),
      gives: (facts) => goOn({ ...facts, call: undefined }, true),
      events: turnDone,
      run: (rig) => rig.answer('host', 'Done.'),
    },
    'the payment breaks off': {
      when: (facts) => facts.state === 'executing' && facts.call === 'pay',
      gives: (facts) => stop({ ...facts, doubt: true }, 'uncertain'),
      events: (facts) => stopped(facts, { turn: 'uncertain' }),
      run: (rig) => rig.fail('host'),
    },
    'the checkpoint lands': {
      when: within('saving'),
      gives: (facts) => goOn(facts, false),
      events: (facts) => [
        done(facts, { turn: facts.call ? 'open' : 'none' }),
        ...(facts.call === 'ask' && !facts.draining ? [done(facts, { turn: 'deferred' })] : []),
      ],
      run: (rig) => rig.answer('checkpoint'),
    },
    'the last write lands': {
      when: within('stopping'),
      gives: (facts) => report({ ...facts, doubt: facts.ending === 'uncertain' }, facts.ending, facts.ending),
      events: (facts) => [done(facts)],
      run: (rig) => rig.answer('release'),
    },
    'the write fails': {
      when: (facts) => within('saving', 'stopping')(facts) && facts.requests > 0 && !facts.aborted,
      gives: (facts) => fail(facts, 'store_failed'),
      events: (facts) => [failed(facts)],
      run: (rig, { state }) => rig.fail(AWAITED[state], new AiError('store_failed', 'The store is down.')),
    },
    'the deadline passes': {
      when: working,
      gives: (facts) => (cutTurn(facts).turn ? stop(cut(facts), 'uncertain') : fail(cut(facts), 'timeout')),
      events(facts) {
        if (facts.state !== 'executing') return [failed(facts)];
        return facts.call === 'pay'
          ? stopped(facts, cutTurn(facts))
          : [done(facts, { turn: 'done', overdue: true })];
      },
      run: ({ clock }) => clock.increment(TIMEOUT_MS),
    },
    'the caller aborts': {
      when: working,
      gives: (facts) => fail(cut(facts), 'cancelled'),
      events: (facts) => [{ type: 'cancel' }, failed(facts, cutTurn(facts))],
      run(rig) {
        rig.aborter.abort();
        expectCancelling(rig);
      },
    },
    'the caller aborts too late': {
      when: (facts) => facts.state === 'stopping' && !facts.aborted,
      gives: () => ({ aborted: true }),
      events: () => [{ type: 'cancel' }],
      run: ({ aborter }) => aborter.abort(),
    },
    'a drain begins': {
      when: (facts) => working(facts) && !facts.draining,
      gives: () => ({ draining: true }),
      events: () => [],
      run: ({ registry }) => void registry.close(),
    },
    'the grace ends': {
      when: working,
      gives: (facts) => ({
        ...(facts.row ? stop(cut(facts), cutTurn(facts).turn ?? 'suspended') : fail(cut(facts), 'closed')),
        // Or the ways on from here would be tried only after a deadline or a drain, which look the same.
        graceEnded: true,
      }),
      events: (facts) => [{ type: 'close' }, failed(facts, cutTurn(facts))],
      run(rig, { row }) {
        void rig.agent.close();
        if (!row) expectCancelling(rig);
      },
    },
    'the aborted handler ends': {
      when: within('finishing'),
      gives: (facts) => ({ deaf: false, state: over({ doubt: facts.doubt }) }),
      events: () => [{ type: 'xstate.done.actor.tool' }],
      run: (rig) => rig.answer('host', 'Late.'),
    },
  };

  async function sees(rig, state, facts) {
    const { outcome, value, error } = rig.call;
    expect([rig.state(), state]).toEqual([facts.state, facts.state]);
    expect(value?.status ?? outcome).toBe(facts.outcome);
    expect(rig.counts).toEqual({ requests: facts.requests, executions: facts.executions });
    expect(rig.queue.closed).toBe(!working(facts));
    if (AWAITED[state]) expect([...rig.waiting.keys()]).toContain(AWAITED[state]);
    if (facts.outcome === 'pending') return;

    const { ledger, messages } = value ?? error;
    if (facts.requests === 0 && !facts.row) {
      // It never began, so it has no history to replace its caller's.
      expect([error.name, error.effect, messages]).toEqual(['AiError', 'none', undefined]);
      return;
    }
    const saysUncertain = resultsIn(messages).some((text) => text.startsWith('Uncertain'));
    expect(ledger.requests).toBe(facts.requests);
    expect(saysUncertain).toBe(facts.call === 'pay' && facts.executions > 0);
    if (error) expect(error.effect === 'unknown').toBe(facts.doubt);
  }

  return {
    model: {
      machine: runMachine,
      input: (facts) => ({
        ...LIMITS,
        stored,
        handle: new Handle({ hasLiveChildren: () => facts().deaf, isInDoubt: () => facts().doubt }),
      }),
      facts: {
        state: 'queued',
        outcome: 'pending',
        requests: 0,
        toolCalls: 0,
        executions: 0,
        draining: false,
        deaf: false,
        doubt: false,
      },
      steps,
    },

    start: () => startRun({ store, stream }, inspect),

    async check(rig, { state, facts }) {
      await rig.rest();
      // A checkpoint that was given up on still lands, and the next write waits for it.
      if (state !== 'saving') rig.waiting.get('checkpoint')?.resolve();
      // A store takes real time, and cannot show that it is at rest.
      await vi.waitFor(() => sees(rig, state, facts), PATIENCE);
      if (!stored) return;
      await vi.waitFor(async () => expect((await rig.agent.runs())[0]?.status).toBe(facts.row), PATIENCE);
    },

    async finish(rig) {
      const closed = vi.fn();
      void rig.registry.close({ graceMs: 0 }).then(closed);
      void rig.agent.close();
      while (closed.mock.calls.length === 0) {
        for (const { resolve } of rig.waiting.values()) resolve();
        await rig.rest();
      }
      await rig.finish();
    },
  };
}
