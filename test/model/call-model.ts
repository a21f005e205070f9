import { withFallback, withRetry } from 'sluice-ai';
import { callMachine, Handle } from 'sluice-ai/machines';
import { expect } from 'vitest';
import { createRig, submit } from './rig.js';

const MAX_ATTEMPTS = 3;
const BACKOFF_MS = 100;
const ATTEMPT_MS = 1000;

/** One call under a retry or a fallback. `overdue` counts attempts that outlive their abort. */
export function callModel({ strategy, stream = true, maxWaitMs = 30_000, timeoutMs = 60_000 }, inspect) {
  const retry = strategy === 'retry';
  const live = (facts) => facts.state === 'attempting' || facts.state === 'streaming';
  const attempting = (facts) => facts.state === 'attempting';
  const last = (rig) => rig.exchanges.at(-1);
  const childEnded = { type: 'xstate.done.actor.stream' };
  const worst = (facts, effect) => (facts.effect === 'unknown' ? 'unknown' : effect);
  const ending = ({ outcome, effect, overdue }) =>
    overdue > 0 ? 'finishing' : outcome !== 'ok' && effect === 'unknown' ? 'uncertain' : 'settled';
  const reported = (facts, changes) => ({ ...changes, state: ending({ ...facts, ...changes }) });
  const failed = (facts, effect, recoverable = true) => ({
    type: 'attempt.failed',
    failure: { code: 'any', effect: worst(facts, effect) },
    recoverable,
    delayMs: retry ? BACKOFF_MS : 0,
    remainingMs: timeoutMs - (facts.attempt - 1) * BACKOFF_MS,
  });

  function failing({
    code,
    effect,
    recoverable = true,

    overdue = 0,
    when = attempting,
    run,
  }) {
    return {
      when,
      gives(facts) {
        const changes = { effect: worst(facts, effect), overdue: facts.overdue + overdue };
        const waitMs = facts.attempt * BACKOFF_MS;
        const affordable = !retry || (waitMs <= maxWaitMs && waitMs < timeoutMs);
        if (!attempting(facts) || !recoverable || !affordable || facts.attempt === MAX_ATTEMPTS)
          return reported(facts, { ...changes, outcome: code });
        return retry
          ? { ...changes, state: 'backingOff' }
          : { ...changes, attempt: facts.attempt + 1, sent: facts.sent + 1 };
      },
      events: (facts) => [failed(facts, effect, recoverable)],
      run,
    };
  }

  const steps = {
    'text arrives': {
      when: (facts) => stream && attempting(facts),
      gives: () => ({ state: 'streaming', text: 'Hel' }),
      events: () => [{ type: 'attempt.output' }],
      run: (rig) => last(rig).output(),
    },
    'the attempt ends well': {
      when: live,
      gives: (facts) => reported(facts, { outcome: 'ok' }),
      events: () => [{ type: 'attempt.succeeded' }],
      run: (rig) => last(rig).succeed(''),
    },
    'the attempt is rate limited': failing({
      code: 'rate_limited',
      effect: 'known',
      run: (rig) => last(rig).refuse(429),
    }),
    'the attempt is rejected': failing({
      code: 'request_rejected',
      effect: 'known',
      recoverable: !retry,
      run: (rig) => last(rig).refuse(400),
    }),
    'the stream breaks': failing({
      code: 'incomplete_stream',
      effect: 'unknown',
      when: (facts) => facts.state === 'streaming',
      run: (rig) => last(rig).cut(),
    }),
    'the attempt times out': failing({
      code: 'timeout',
      effect: 'unknown',
      overdue: 1,
      when: (facts) => live(facts) && timeoutMs > MAX_ATTEMPTS * ATTEMPT_MS,
      run: ({ clock }) => clock.increment(ATTEMPT_MS),
    }),
    'the backoff ends': {
      when: (facts) => facts.state === 'backingOff',
      gives: (facts) => ({ state: 'attempting', attempt: facts.attempt + 1, sent: facts.sent + 1 }),
      events: () => [{ type: 'backoff.elapsed' }],
      run: ({ clock }) => clock.increment(BACKOFF_MS),
    },
    'the caller aborts': {
      when: (facts) => facts.outcome === 'pending',
      gives: (facts) =>
        reported(facts, {
          outcome: 'cancelled',
          ...(live(facts) && { effect: 'unknown', overdue: facts.overdue + 1 }),
        }),
      events: (facts) => [
        { type: 'cancel', failure: { code: 'cancelled', effect: facts.effect } },
        ...(live(facts) ? [failed(facts, 'unknown', !retry)] : []),
      ],
      run: ({ call }) => call.abort(),
    },
    'the caller aborts as the reply lands': {
      when: attempting,
      gives: (facts) => reported(facts, { outcome: 'ok' }),
      events: () => [{ type: 'cancel' }, { type: 'attempt.succeeded' }],
      run(rig) {
        rig.onInspect = ({ action }) => action?.type === 'release' && rig.call.abort();
        last(rig).succeed('');
      },
    },
    'the caller aborts as a refusal lands': {
      when: attempting,
      gives: (facts) => reported(facts, { outcome: 'rate_limited', effect: worst(facts, 'known') }),
      events: (facts) => [{ type: 'cancel' }, failed(facts, 'known')],
      run(rig) {
        rig.onInspect = ({ action }) => action?.type === 'release' && rig.call.abort();
        last(rig).refuse(429);
      },
    },
    'an overdue attempt ends': {
      when: (facts) => facts.overdue > 0,
      gives(facts) {
        const changes = { overdue: facts.overdue - 1 };
        return facts.state === 'finishing' ? reported(facts, changes) : changes;
      },
      events: () => [childEnded],
      run: ({ exchanges }) => exchanges.find((each) => each.open).succeed(),
    },
    'the attempt is rate limited and the next one crashes': {
      when: (facts) => !retry && attempting(facts) && facts.attempt === 1,
      gives: () => ({ attempt: 3, sent: 2, effect: 'known' }),
      events: (facts) => [
        failed(facts, 'known'),
        failed(facts, 'known'),
        { type: 'xstate.error.actor.stream' },
      ],
      run(rig) {
        rig.clock.faulty = true;
        last(rig).refuse(429);
      },
    },
  };

  return {
    model: {
      machine: callMachine,
      input: (facts) => ({
        strategy,
        maxAttempts: MAX_ATTEMPTS,
        maxWaitMs,
        handle: new Handle({ hasLiveChildren: () => facts().overdue > 0 }),
      }),
      facts: {
        state: 'attempting',
        outcome: 'pending',
        effect: 'none',
        text: '',
        attempt: 1,
        sent: 1,
        overdue: 0,
      },
      steps,
    },

    start() {
      const rig = createRig({ inspect });
      const member = (model) => rig.provider({ model, timeoutMs: ATTEMPT_MS });
      const subject = retry
        ? withRetry(member('1'), {
            maxWaitMs,
            timeoutMs,
            baseDelayMs: BACKOFF_MS,
            maxDelayMs: BACKOFF_MS,
            random: () => 1,
          })
        : withFallback(['1', '2', '3'].map(member));
      return Object.assign(rig, { subject, call: submit(subject, { stream }) });
    },

    check: (rig, { state, facts }) =>
      rig.sees(() => {
        const { outcome, text, effect, sent } = facts;
        expect(rig.call).toMatchObject({
          outcome,
          text,
          ...(!['ok', 'pending'].includes(outcome) && { effect, attempts: sent }),
        });
        expect(rig.exchanges).toHaveLength(sent);
        expect(last(rig).model).toBe(retry ? '1' : String(facts.attempt));
        expect(rig.subject.status()).toEqual({ active: facts.overdue + live(facts), queued: 0 });
        expect(rig.clock.timers).toBe(outcome === 'pending' ? 1 : 0);
        const actor = rig.actors.find(({ id }) => id === 'call');
        expect([actor.getSnapshot().value, state]).toEqual([facts.state, facts.state]);
      }),

    finish: (rig) => rig.finish(),
  };
}
