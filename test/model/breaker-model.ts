import { withCircuitBreaker } from 'sluice-ai';
import { breakerMachine } from 'sluice-ai/machines';
import { expect } from 'vitest';
import { createRig, submit } from './rig.js';

const COOLDOWN_MS = 1000;

/** A breaker that two failures open. An `early` call was sent while it was closed, and is still running. */
export function breakerModel(_options, inspect) {
  // Every cooldown of the model starts at 0, which keeps its times few.
  const at = (type, cooled = false) => ({ type, nowMs: cooled ? COOLDOWN_MS : 0 });
  const opened = { state: 'open', failures: 0, cooled: false };
  const passing = (gives, type, answer) => ({
    when: (facts) => facts.state === 'closed',
    gives,
    events: () => [at('call.requested'), at(type)],
    async run(rig) {
      const call = submit(rig.subject);
      await rig.rest();
      expect(call.outcome).toBe('pending');
      answer(rig.exchanges.at(-1), call);
    },
  });
  const probeEnds = (gives, type, run) => ({
    when: (facts) => facts.state === 'probing',
    gives: () => gives,
    events: () => [at(type)],
    run,
  });

  const steps = {
    'a call succeeds': passing(
      () => ({ failures: 0 }),
      'call.succeeded',
      (exchange) => exchange.succeed(),
    ),
    'a call fails': passing(
      ({ failures }) => (failures === 1 ? opened : { failures: 1 }),
      'call.failed',
      (exchange) => exchange.refuse(503),
    ),
    'a call is aborted': passing(
      () => ({}),
      'call.abandoned',
      (_exchange, call) => call.abort(),
    ),
    'a slow call is sent': {
      when: (facts) => facts.state === 'closed' && !facts.early,
      gives: () => ({ early: true }),
      events: () => [at('call.requested')],
      run: (rig) => submit(rig.subject, { prompt: 'slow' }),
    },
    'the slow call succeeds': {
      when: (facts) => facts.early,
      gives: () => ({ early: false, failures: 0 }),
      events: () => [at('call.succeeded')],
      run: ({ exchanges }) => exchanges.findLast(({ prompt }) => prompt === 'slow').succeed(),
    },
    'the cooldown passes': {
      when: (facts) => facts.state === 'open' && !facts.cooled,
      gives: () => ({ cooled: true }),
      events: () => [],
      run: ({ clock }) => clock.increment(COOLDOWN_MS),
    },
    'a call probes': {
      when: (facts) => facts.state === 'open' && facts.cooled,
      gives: () => ({ state: 'probing' }),
      events: () => [at('call.requested', true)],
      run: (rig) => (rig.probe = submit(rig.subject)),
    },
    'the probe succeeds': probeEnds({ state: 'closed', cooled: false }, 'probe.succeeded', ({ exchanges }) =>
      exchanges.at(-1).succeed(),
    ),
    'the probe fails': probeEnds(opened, 'probe.failed', ({ exchanges }) => exchanges.at(-1).refuse(503)),
    'the probe is aborted': probeEnds({ state: 'open' }, 'probe.abandoned', ({ probe }) => probe.abort()),
  };

  /** Makes one more call, to see whether the breaker lets it through. */
  async function knock(rig) {
    const before = rig.exchanges.length;
    const call = submit(rig.subject);
    await rig.rest();
    return { outcome: call.outcome, effect: call.effect, sent: rig.exchanges.length - before };
  }
  const refuses = (facts) => facts.state === 'probing' || (facts.state === 'open' && !facts.cooled);

  return {
    model: {
      machine: breakerMachine,
      input: () => ({ failureThreshold: 2, cooldownMs: COOLDOWN_MS }),
      facts: { state: 'closed', failures: 0, cooled: false, early: false },
      steps,
    },

    start() {
      const rig = createRig({ inspect });
      return Object.assign(rig, {
        subject: withCircuitBreaker(rig.provider(), { failureThreshold: 2, cooldownMs: COOLDOWN_MS }),
      });
    },

    async check(rig, { state, facts }) {
      await rig.rest();
      rig.facts = facts;
      if (refuses(facts))
        expect(await knock(rig)).toEqual({ outcome: 'circuit_open', effect: 'none', sent: 0 });
      const { value = 'closed', context } =
        rig.actors.find(({ id }) => id === 'breaker')?.getSnapshot() ?? {};
      expect([value, state, context?.failures ?? 0]).toEqual([facts.state, facts.state, facts.failures]);
    },

    // Calls that pass change the breaker, so only the end of a path can count the failures that it takes.
    async finish(rig) {
      const { state, failures } = rig.facts;
      if (state === 'open') rig.clock.increment(COOLDOWN_MS);
      let passed = 0;
      for (; passed < 3 && (await knock(rig)).sent; passed++) {
        rig.exchanges.at(-1).refuse(503);
        await rig.rest();
      }
      expect(passed).toBe({ closed: 2 - failures, open: 1, probing: 0 }[state]);
      await rig.finish();
    },
  };
}
