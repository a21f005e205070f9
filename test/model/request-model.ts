import { AiError } from 'sluice-ai';
import { requestMachine, streamMachine } from 'sluice-ai/machines';
import { createScriptedServer } from 'sluice-ai/testing';
import { expect } from 'vitest';
import { deferred } from './exchanges.js';
import { createRig, submit, withLedger } from './rig.js';

const failure = (type, effect) => ({ type, failure: { code: 'any', effect } });
const overBudget = () => new AiError('quota_exceeded', 'The budget is spent.');

/** One request, which starts in the queue behind another. `ledger` is none, sync, async or refusing. */
export function requestModel({ stream, transport, ledger }, inspect) {
  const sockets = transport === 'sockets';
  const waiting = (facts) => facts.outcome === 'pending' && !facts.sent;
  const running = (facts) => facts.outcome === 'pending' && facts.sent;
  const sent = { state: 'active', sent: true, holds: true, reserving: false, reserved: ledger !== 'none' };
  const ended = (outcome, effect) => ({
    state: effect === 'unknown' ? 'uncertain' : 'settled',
    outcome,
    effect,
    holds: false,
  });
  const refused = { ...ended('quota_exceeded', 'none'), reserving: false };
  // A socket ends when it is aborted. The rig's fetch and send go on.
  const cutShort = (code) => ({
    ...ended(code, 'unknown'),
    ...(!sockets && { state: 'cancelling', holds: true }),
  });
  const cutEvents = (type) => [
    failure(type, 'unknown'),
    ...(sockets ? [failure('transport.failed', 'unknown')] : []),
  ];
  const interruption = (type, code, run) => ({
    when: (facts) => facts.outcome === 'pending' || facts.state === 'cancelling',
    gives: (facts) => (waiting(facts) ? ended(code, 'none') : running(facts) ? cutShort(code) : {}),
    events: (facts) => (facts.sent ? cutEvents(type) : [failure(type, 'none')]),
    run,
  });
  const late = (type, run) => ({
    when: (facts) => facts.state === 'cancelling',
    gives: () => ({ state: 'uncertain', holds: false }),
    events: () => [failure(type, 'known')],
    run,
  });

  const steps = {
    'the slot comes free': {
      when: (facts) => facts.blocked,
      gives: (facts) => ({
        blocked: false,
        ...(waiting(facts) &&
          { none: sent, sync: sent, async: { holds: true, reserving: true }, refusing: refused }[ledger]),
      }),
      events: () => [
        { type: 'slot.granted' },
        ...({ sync: [{ type: 'reservation.made' }], refusing: [failure('refused', 'none')] }[ledger] ?? []),
      ],
      run: ({ exchanges }) => exchanges[0].succeed(),
    },
    'the reservation is made': {
      when: (facts) => facts.reserving,
      gives: (facts) => (waiting(facts) ? sent : { reserving: false, reserved: true }),
      events: () => [{ type: 'reservation.made' }],
      run: ({ reserving, reservation }) => reserving.resolve(reservation),
    },
    'the reservation is refused': {
      when: (facts) => facts.reserving,
      gives: (facts) => (waiting(facts) ? refused : { reserving: false }),
      events: () => [failure('refused', 'none')],
      run: ({ reserving }) => reserving.reject(overBudget()),
    },
    'the caller aborts': interruption('cancel', 'cancelled', ({ call }) => call.abort()),
    'the deadline passes': interruption('timeout', 'timeout', ({ clock }) => clock.increment(1000)),
    'text arrives': {
      when: (facts) => stream && facts.sent && facts.holds && !facts.text,
      gives: (facts) => (running(facts) ? { state: 'streaming', text: 'Hel' } : {}),
      events: () => [{ type: 'output' }],
      run: ({ exchanges }) => exchanges[1].output(),
    },
    'the reply ends well': {
      when: running,
      gives: (facts) => ({ ...ended('ok'), text: `${facts.text}lo` }),
      events: () => [{ type: 'output' }, { type: 'transport.succeeded' }],
      run: ({ exchanges }) => exchanges[1].succeed(),
    },
    'the reply ends with no text': {
      when: (facts) => facts.state === 'active',
      gives: () => ended('ok'),
      events: () => [{ type: 'transport.succeeded' }],
      run: ({ exchanges }) => exchanges[1].succeed(''),
    },
    'the server refuses': {
      // Over HTTP, no status can follow the first text.
      when: (facts) => (transport === 'send' ? running(facts) : facts.state === 'active'),
      gives: () => ended('rate_limited', 'known'),
      events: () => [failure('transport.failed', 'known')],
      run: ({ exchanges }) => exchanges[1].refuse(429),
    },
    'the connection breaks': {
      when: (facts) => (stream ? facts.state === 'streaming' : running(facts)),
      gives: () => ended(stream ? 'incomplete_stream' : 'connection_failed', 'unknown'),
      events: () => [failure('transport.failed', 'unknown')],
      run: ({ exchanges }) => exchanges[1].cut(),
    },
    'the server fails': {
      when: (facts) => facts.state === 'active',
      gives: () => ended('server_error', 'unknown'),
      events: () => [failure('transport.failed', 'unknown')],
      run: ({ exchanges }) => exchanges[1].refuse(500),
    },
    'the reply outgrows its bound': {
      when: running,
      gives: () => cutShort('reply_too_large'),
      events: () => cutEvents('reply.rejected'),
      run: ({ exchanges }) => exchanges[1].flood(),
    },
    'a late reply arrives': late('transport.succeeded', ({ exchanges }) => exchanges[1].succeed()),
    'the transport gives up late': late('transport.failed', ({ exchanges }) => exchanges[1].cut()),
    'the caller aborts between the grant and the dispatch': {
      when: (facts) => facts.blocked && waiting(facts) && ledger === 'none',
      gives: () => ({ ...ended('cancelled', 'none'), blocked: false }),
      events: () => [
        { type: 'slot.granted' },
        failure('cancel', 'none'),
        failure('transport.failed', 'none'),
      ],
      run(rig) {
        rig.onInspect = ({ action }) => action?.type === 'send' && rig.call.abort();
        rig.exchanges[0].succeed();
      },
    },
  };

  return {
    model: {
      machine: stream ? streamMachine : requestMachine,
      input: () => ({ budgeted: ledger !== 'none' }),
      facts: {
        state: 'queued',
        outcome: 'pending',
        text: '',
        blocked: true,
        sent: false,
        holds: false,
        reserving: false,
        reserved: false,
      },
      steps,
    },

    async start() {
      const server = sockets ? await createScriptedServer((request) => rig.answer(request)) : undefined;
      const rig = createRig({ server, inspect });
      const provider = rig[transport === 'send' ? 'hostProvider' : 'provider']({ maxConcurrent: 1 });
      const settlements = [];
      const reservation = { settle: (effect, usage) => void settlements.push([effect, usage?.totalTokens]) };
      const reserving = deferred();
      const reserve = {
        sync: () => reservation,
        async: () => reserving.promise,
        refusing() {
          throw overBudget();
        },
      }[ledger];
      submit(provider);
      const call = submit(reserve ? withLedger(provider, { reserve }) : provider, {
        stream,
        timeoutMs: 1000,
      });
      return Object.assign(rig, {
        server,
        subject: provider,
        call,
        actor: rig.actors.at(-1),
        reserving,
        reservation,
        settlements,
      });
    },

    check: (rig, { state, facts }) =>
      rig.sees(() => {
        const { outcome, effect, text } = rig.call;
        expect({ outcome, effect, text }).toEqual({
          outcome: facts.outcome,
          effect: facts.effect,
          text: facts.text,
        });
        expect(rig.subject.status()).toEqual({
          active: Number(facts.blocked || facts.holds),
          queued: Number(facts.blocked && waiting(facts)),
        });
        expect(rig.exchanges).toHaveLength(1 + facts.sent);
        const settlement = facts.outcome === 'ok' ? ['known', 15] : [facts.effect, undefined];
        expect(rig.settlements).toEqual(facts.reserved && facts.outcome !== 'pending' ? [settlement] : []);
        expect([rig.actor.getSnapshot().value, state]).toEqual([facts.state, facts.state]);
      }),

    async finish(rig) {
      rig.reserving.resolve(rig.reservation);
      await rig.finish().finally(() => rig.server?.close());
    },
  };
}
