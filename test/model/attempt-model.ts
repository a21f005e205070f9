import { withRetry } from 'sluice-ai';
import { attemptMachine } from 'sluice-ai/machines';
import { createStructuredClient } from 'sluice-ai/structured';
import { expect } from 'vitest';
import { deferred, HostExchange } from './exchanges.js';
import { createRig, watch } from './rig.js';

const TIMEOUT_MS = 1000;
const VALID = '{"name":"Oslo"}';
const FIRST_PIECE = '{"name":"Os';

/**
 * The first attempt of a generation, behind another that holds the client's one slot. Its transport and its
 * validator ignore aborts. `work` is which of them runs, and `outcome` is what the caller has.
 */
export function attemptModel(
  { stream = false, maxAttempts = 2, queueFull = false, reportsUsage = true, retried = false },
  inspect,
) {
  const failure = (type, effect) => ({ type, failure: { code: 'internal', effect } });
  const childEnds = { type: 'xstate.done.actor.request' };
  const pending = (facts) => facts.outcome === 'pending' && !facts.repairing;
  const answering = (facts) => pending(facts) && facts.work === 'request';
  const validating = (facts) => pending(facts) && facts.work === 'validator';
  const effectOf = ({ work }) =>
    ({ queue: 'none', request: 'unknown', validator: reportsUsage ? 'known' : 'unknown' })[work];
  const invalid = { type: 'output.invalid', usageAccounted: reportsUsage };

  const stops = (outcome, type, run) => ({
    when: pending,
    gives: (facts) => ({
      outcome,
      effect: effectOf(facts),
      work: facts.work === 'queue' ? 'none' : facts.work,
    }),
    events: ({ work }) => [
      work === 'request'
        ? failure('reply.failed', 'unknown')
        : failure(type, work === 'queue' ? 'none' : 'known'),
    ],
    run,
  });
  const judges = (gives, event, run) => ({
    when: validating,
    gives: (facts) => ({ work: 'none', effect: effectOf(facts), ...gives }),
    events: () => [event],
    run,
  });
  const afterInvalid =
    maxAttempts === 1
      ? { outcome: 'invalid_output' }
      : reportsUsage
        ? { repairing: true, sent: 2 }
        : { outcome: 'usage_unknown' };

  const steps = {
    'the slot comes free': {
      when: ({ work }) => work === 'queue' && !queueFull,
      gives: () => ({ work: 'request', sent: 1 }),
      events: () => [{ type: 'slot.granted' }],
      run: ({ exchanges }) => exchanges[0].refuse(400),
    },
    'output begins': {
      when: (facts) => stream && answering(facts) && !facts.began,
      gives: () => ({ began: true }),
      events: () => [{ type: 'reply.began' }],
      run: ({ exchanges }) => exchanges[1].output(FIRST_PIECE),
    },
    'the reply arrives': {
      when: (facts) => answering(facts) && facts.began === stream,
      gives: () => ({ work: 'validator', replied: true }),
      events: () => [{ type: 'reply.received' }, childEnds],
      run: ({ exchanges }) => exchanges[1].succeed(stream ? VALID.slice(FIRST_PIECE.length) : VALID),
    },
    'the request is refused': {
      when: (facts) => answering(facts) && !facts.began,
      gives: () => ({ work: 'none', outcome: 'request_rejected', effect: 'known' }),
      events: () => [failure('reply.failed', 'known'), childEnds],
      run: ({ exchanges }) => exchanges[1].refuse(400),
    },
    'the request is rate limited and its backoff crashes': {
      when: (facts) => retried && answering(facts) && !facts.began,
      gives: () => ({ work: 'none', outcome: 'internal', effect: 'known' }),
      events: () => [failure('reply.failed', 'known'), { type: 'xstate.error.actor.call' }],
      run({ clock, exchanges }) {
        clock.faulty = true;
        exchanges[1].refuse(429);
      },
    },
    'the connection is cut': {
      when: (facts) => answering(facts) && (!retried || facts.began),
      gives: () => ({
        work: 'none',
        outcome: stream ? 'incomplete_stream' : 'connection_failed',
        effect: 'unknown',
      }),
      events: () => [failure('reply.failed', 'unknown'), childEnds],
      run: ({ exchanges }) => exchanges[1].cut(),
    },
    'the output passes its bound': {
      when: (facts) => answering(facts) && facts.began,
      gives: () => ({ outcome: 'output_too_large', effect: 'unknown' }),
      events: () => [failure('reply.overflowed', 'unknown'), failure('reply.failed', 'unknown')],
      run: ({ exchanges }) => exchanges[1].output('o'.repeat(100)),
    },
    'the slot comes free and the request crashes': {
      when: ({ work }) => work === 'queue' && !queueFull,
      gives: () => ({ work: 'none', outcome: 'internal' }),
      events: () => [
        { type: 'slot.granted' },
        failure('reply.failed', 'none'),
        { type: 'xstate.error.actor.request' },
      ],
      run({ clock, exchanges }) {
        clock.faulty = true;
        exchanges[0].refuse(400);
      },
    },
    'the validator accepts': judges({ outcome: 'ok' }, { type: 'output.accepted' }, ({ verdict }) =>
      verdict.resolve({ value: 'checked' }),
    ),
    'the validator rejects': judges(afterInvalid, invalid, ({ verdict }) =>
      verdict.resolve({ issues: [{ message: 'No.' }] }),
    ),
    'the validator throws': judges(
      { outcome: 'callback_failed' },
      failure('output.failed', 'known'),
      ({ verdict }) => verdict.reject(new Error('No.')),
    ),
    'the caller aborts': stops('cancelled', 'cancel', ({ aborter }) => aborter.abort()),
    'the client closes': stops('closed', 'cancel', (rig) => (rig.closing = watch(rig.client.close()))),
    'the deadline passes': stops('timeout', 'timeout', ({ clock }) => clock.increment(TIMEOUT_MS)),
    'the stopped request answers late': {
      when: (facts) => !pending(facts) && facts.work === 'request',
      gives: () => ({ work: 'none' }),
      events: () => [childEnds],
      run: ({ exchanges }) => exchanges[1].succeed(VALID),
    },
    'the stopped validator accepts late': {
      when: (facts) => !pending(facts) && facts.work === 'validator',
      gives: () => ({ work: 'none' }),
      events: () => [{ type: 'output.accepted' }],
      run: ({ verdict }) => verdict.resolve({ value: 'checked' }),
    },
  };
  // A refusal comes before the caller has its promise, so no step can fall between the two.
  if (queueFull) {
    for (const name in steps) delete steps[name];
    steps['the queue is full'] = {
      when: pending,
      gives: () => ({ work: 'none', outcome: 'queue_full' }),
      events: () => [failure('refused', 'none')],
      run: (rig) => rig.submit(),
    };
  }

  /** The state of the one ledger entry, if there is one. */
  const entriesOf = ({ sent, replied, effect }) =>
    sent === 0 ? [] : [replied && reportsUsage ? 'reported' : effect === 'known' ? 'released' : 'unknown'];

  return {
    model: {
      machine: attemptMachine,
      input: (facts) => ({
        attempt: 1,
        maxAttempts,
        handle: { open: () => ({ hasLiveChildren: () => facts().work === 'request' }) },
      }),
      facts: {
        work: 'queue',
        outcome: 'pending',
        effect: 'none',
        sent: 0,
        began: false,
        replied: false,
        repairing: false,
      },
      steps,
    },

    start() {
      const rig = createRig({ inspect });
      async function* send(request) {
        const exchange = new HostExchange('host', request);
        rig.exchanges.push(exchange);
        for await (const piece of exchange.read()) yield reportsUsage ? piece : (piece.text ?? piece);
      }
      const provider = rig.hostProvider({ send, capabilities: { jsonOutput: true, singleAttempt: true } });
      const client = createStructuredClient({
        provider: retried ? withRetry(provider) : provider,
        maxAttempts,
        maxOutputBytes: 100,
        maxConcurrent: 1,
        maxQueued: queueFull ? 0 : 1,
      });
      const [verdict, aborter, snapshots] = [deferred(), new AbortController(), []];
      const validator = { '~standard': { version: 1, validate: () => verdict.promise } };
      const output = { schema: { jsonSchema: { type: 'object' }, validator } };

      async function call(...args) {
        if (!stream) return client.generate(...args);
        for await (const event of client.stream(...args)) {
          if (event.type === 'final_result') return event;
          snapshots.push(event.value);
        }
      }
      const submit = () =>
        (rig.seen = watch(call('Where?', output, { signal: aborter.signal, timeoutMs: TIMEOUT_MS })));
      watch(client.generate('Ahead', output));
      if (!queueFull) submit();
      return Object.assign(rig, { client, verdict, aborter, snapshots, submit });
    },

    async check(rig, { state, facts }) {
      await rig.rest();
      const { seen, exchanges, snapshots } = rig;
      if (!seen) return;
      const attempt = rig.actors.filter(({ id }) => id === 'attempt')[1];
      expect([seen.outcome, exchanges.length - 1, attempt.getSnapshot().value]).toEqual([
        facts.outcome,
        facts.sent,
        state,
      ]);
      expect(snapshots.at(-1)).toEqual(facts.began ? { name: facts.replied ? 'Oslo' : 'Os' } : undefined);

      // The client's one slot is taken by the call ahead, by this attempt's work, or by its repair.
      const held = exchanges[0].open || facts.work !== 'none' || facts.repairing;
      const { active = 0, queued = 0 } =
        rig.registry.status().pools.find(({ name }) => name === 'structured') ?? {};
      expect([active, queued]).toEqual([Number(held), Number(facts.work === 'queue')]);
      if (rig.closing) expect(rig.closing.outcome).toBe(held ? 'pending' : 'ok');

      if (facts.outcome === 'pending') return;
      expect((seen.value ?? seen.error).ledger.entries.map((entry) => entry.state)).toEqual(entriesOf(facts));
      if (facts.outcome === 'ok') expect(seen.value.data).toBe('checked');
      else expect(seen.effect).toBe(facts.effect);
    },

    finish(rig) {
      rig.verdict.resolve({ value: 'checked' });
      return rig.finish();
    },
  };
}
