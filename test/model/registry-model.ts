import { withRateLimit } from 'sluice-ai';
import { registryMachine } from 'sluice-ai/machines';
import { expect } from 'vitest';
import { createRig, submit, watch } from './rig.js';

const GRACE_MS = 1000;
const TIMEOUT_MS = 500;

/**
 * A registry over one slot and a queue of one. With `rated`, the queue is that of one request a minute.
 * `running` and `waiting` say whether each is taken, and `newest` is the outcome of the last call made.
 */
export function registryModel({ rated }, inspect) {
  const ticket = (type, { running, waiting, spent }, state) => {
    const pool = { queued: Number(waiting), maxQueued: 1, hasRoomFor: () => !(rated ? spent : running) };
    return { type, ticket: { state, pool } };
  };
  const drains = (facts) => facts.state === 'draining' && !facts.running && !facts.waiting;
  /** Completes a step with the end of the close, if it leaves a draining registry with no work. */
  const draining = (step) => {
    const ends = (facts) => drains({ ...facts, ...step.gives(facts) });
    return {
      ...step,
      gives(facts) {
        const changes = step.gives(facts);
        const close = (changes.close ?? facts.close) === 'close_timeout' ? 'close_timeout' : 'ok';
        return ends(facts) ? { ...changes, state: 'closed', close } : changes;
      },
      events: (facts) => [
        ...step.events(facts),
        ...(ends(facts) ? [{ type: 'work.drained' }, { type: 'dispatchers.closed' }] : []),
      ],
    };
  };
  const aborted = (facts) => ({
    aborted: true,
    waiting: false,
    ...(facts.newest === 'pending' && { newest: 'closed' }),
  });
  const admitted = { running: true, waiting: false, spent: rated };

  const steps = {
    'a call is made': {
      when: (facts) => facts.newest !== 'pending' || facts.state === 'open',
      gives(facts) {
        if (facts.state !== 'open') return { refused: 'closed' };
        if (facts.waiting) return { refused: 'queue_full' };
        return {
          newest: 'pending',
          ...((rated ? facts.spent : facts.running) ? { waiting: true } : admitted),
        };
      },
      events: (facts) => (facts.state === 'open' ? [ticket('slot.requested', facts, 'new')] : []),
      run(rig, facts) {
        rig[facts.state !== 'open' || facts.waiting ? 'refused' : 'newest'] = submit(rig.subject);
      },
    },
    'a call crashes': {
      when: (facts) => facts.state === 'open' && !facts.refused,
      gives: () => ({ refused: 'internal' }),
      events: () => [{ type: 'xstate.error.actor.request' }],
      run(rig) {
        rig.clock.faulty = true;
        rig.refused = submit(rig.subject);
      },
    },
    'the running request ends': draining({
      when: (facts) => facts.running,
      gives: (facts) => ({
        running: facts.waiting && !rated,
        waiting: facts.waiting && rated,
        ...(!facts.waiting && facts.newest === 'pending' && !facts.aborted && { newest: 'ok' }),
      }),
      events: (facts) => [ticket('slot.released', facts, 'holding')],
      run: ({ exchanges }) => exchanges.at(-1).succeed(),
    }),
    'the waiting call is aborted': draining({
      when: (facts) => facts.waiting,
      gives: () => ({ waiting: false, newest: 'cancelled' }),
      events: (facts) => [ticket('slot.released', facts, 'waiting')],
      run: ({ newest }) => newest.abort(),
    }),
    'a minute passes': {
      when: (facts) => facts.spent && !facts.running && facts.state === 'open',
      gives: (facts) => (facts.waiting ? admitted : { spent: false }),
      events: () => [{ type: 'pool.refilled' }],
      run: ({ clock }) => clock.increment(60_000),
    },
    'the host closes': draining({
      when: (facts) => facts.state === 'open',
      gives: () => ({ state: 'draining', close: 'pending' }),
      events: () => [{ type: 'close' }],
      run: (rig) => (rig.close = watch(rig.registry.close({ graceMs: GRACE_MS, timeoutMs: TIMEOUT_MS }))),
    }),
    'the host closes again with no grace': draining({
      when: (facts) => facts.state === 'draining' && !facts.aborted,
      gives: aborted,
      events: () => [{ type: 'close' }, { type: 'grace.elapsed' }],
      run: (rig) => (rig.close = watch(rig.registry.close({ graceMs: 0, timeoutMs: TIMEOUT_MS }))),
    }),
    'the grace ends': draining({
      when: (facts) => facts.state === 'draining' && !facts.aborted,
      gives: aborted,
      events: () => [{ type: 'grace.elapsed' }],
      run: ({ clock }) => clock.increment(GRACE_MS),
    }),
    'the close times out': {
      when: (facts) => facts.aborted && facts.close === 'pending',
      gives: () => ({ close: 'close_timeout' }),
      events: () => [{ type: 'timeout.elapsed' }],
      run: ({ clock }) => clock.increment(TIMEOUT_MS),
    },
  };

  return {
    model: {
      machine: registryMachine,
      input: () => ({}),
      facts: { state: 'open', running: false, waiting: false, spent: false, aborted: false },
      steps,
    },

    start() {
      const rig = createRig({ inspect });
      const subject = rated
        ? withRateLimit(rig.provider(), { requestsPerMinute: 1, maxQueued: 1 })
        : rig.provider({ maxConcurrent: 1, maxQueued: 1 });
      return Object.assign(rig, { subject });
    },

    check: (rig, { state, facts }) =>
      rig.sees(() => {
        const load = { active: Number(facts.running), queued: Number(facts.waiting) };
        expect([rig.newest, rig.refused, rig.close].map((each) => each?.outcome)).toEqual([
          facts.newest,
          facts.refused,
          facts.close,
        ]);
        expect(rig.exchanges.filter((each) => each.open)).toHaveLength(load.active);
        expect(rig.subject.status()).toEqual(load);
        expect(rig.registry.status()).toMatchObject({ ...load, state: facts.state });
        expect(state).toBe(facts.state);
      }),

    finish: (rig) => rig.finish(),
  };
}
