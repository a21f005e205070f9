import { AsyncResource } from 'node:async_hooks';
import { randomUUID } from 'node:crypto';
import { toolMachine } from 'sluice-ai/machines';
import { createToolExecutor } from 'sluice-ai/tools';
import { expect } from 'vitest';
import { openScope } from '../../src/calls/root-call.js';
import { PARTS } from '../../src/store/contract.js';
import { executorCore } from '../../src/tools/executor.js';
import { ALICE, tool, validatedBy } from '../tools/harness.js';
import { deferred } from './exchanges.js';
import { createRig } from './rig.js';
import { DEADLINE_MS, toolSteps } from './tool-steps.js';

/** A real store, on which the test lets an intent, or an outcome that a caller waits for, go through or fail. */
function holdWrites(store, rig) {
  const { journal } = store[PARTS];
  const track = (write) => (rig.writes.push(write), write);
  const held = {
    ...journal,
    begin: (intent) => rig.hold('intent').then(() => track(journal.begin(intent))),
    async finish(executionId, record) {
      if (rig.works.handler?.ended) await rig.hold('record');
      return track(journal.finish(executionId, record));
    },
    addEvidence: (executionId, record) => track(journal.addEvidence(executionId, record)),
  };
  return { [PARTS]: { ...store[PARTS], journal: held } };
}

/** Executes as an agent does, which alone gives a key and can wait for a decision. */
async function executeInRun(executor, key, signal) {
  const core = executorCore(executor);
  const scope = openScope(core.settings.owner, signal, Infinity, new AsyncResource('Run'));
  const call = { name: 'act', arguments: {}, principal: ALICE, key, mayDefer: true };
  return core.execute(call, scope).finally(() => scope.root.reported());
}

/** One execution on a real executor with one slot. Each of its callbacks ignores its signal, and ends when told. */
export function toolModel(variant, { store, db }, inspect) {
  const { sideEffect, privileged, journaled, inRun } = variant;

  async function start() {
    const rig = Object.assign(createRig({ inspect }), {
      aborter: new AbortController(),
      blocker: deferred(),
      mode: 'immediate',
      works: {},
      begun: [],
      writes: [],
      audit: [],
      observed: [],
    });
    rig.hold = (name, context) => {
      const work = (rig.works[name] = deferred());
      rig.begun.push(name);
      rig.signal ??= context?.signal;
      return work.promise.finally(() => (work.ended = true));
    };
    const subject = tool({
      sideEffect,
      timeoutMs: DEADLINE_MS,
      schema: validatedBy(() => rig.hold('validate')),
      authorize: (context) => rig.hold('authorize', context),
      execution: () => rig.mode,
      ...(privileged && { privileged, reauthorize: () => rig.hold('reauthorize') }),
      handler: () => rig.hold('handler'),
    });
    const executor = createToolExecutor({
      authenticate: () => ALICE,
      tools: [subject, tool({ name: 'block', sideEffect: false, handler: () => rig.blocker.promise })],
      audit: (event) => event.name === 'act' && rig.audit.push(event),
      onToolError: ({ step }) => rig.observed.push(step),
      registry: rig.registry,
      // A tool with no side effect must leave the store alone.
      store: journaled || !sideEffect ? holdWrites(store, rig) : undefined,
      maxConcurrent: 1,
      maxQueued: 1,
    });
    const [session, other] = [await executor.session(), await executor.session()];
    const key = randomUUID();

    return Object.assign(rig, {
      executor,
      session,
      priorId: randomUUID(),
      submit(ahead) {
        for (let count = 0; count < ahead; count++) void other.execute('block', {});
        const { signal } = rig.aborter;
        const execution = inRun
          ? executeInRun(executor, key, signal)
          : session.execute('act', {}, { signal });
        void execution.then((outcome) => (rig.outcome = outcome));
        rig.actor = rig.actors.at(-1);
      },
      writePrior: () =>
        store[PARTS].journal.begin({
          ...ALICE,
          executionId: rig.priorId,
          key,
          tool: 'act',
          arguments: {},
          timeoutMs: 1,
        }),
      close: (owner) => void owner.close().then(() => (rig.closed = true)),
    });
  }

  async function rest(rig) {
    await rig.rest();
    while (rig.writes.length > 0) await Promise.all(rig.writes.splice(0)).then(() => rig.rest());
  }

  async function check(rig, { state, facts }) {
    if (!facts.submitted) return;
    await rest(rig);
    const { outcome, code, running, ahead } = facts;
    const { executionId } = rig.audit[0];
    const over = outcome && !running;
    const expected = {
      state: outcome,
      executionId: facts.repeated ? rig.priorId : executionId,
      code,
      ...{
        succeeded: { result: 'done' },
        failed: { message: facts.message },
        deferred: { mode: 'requires-approval' },
      }[outcome],
    };
    expect(rig.outcome).toEqual(outcome && expected);
    expect(rig.begun).toEqual(facts.begun);
    expect(rig.observed).toEqual(facts.observed);
    expect(rig.audit).toEqual(
      [
        { phase: 'started' },
        outcome && { phase: 'terminal', state: outcome },
        over && { phase: 'settled', state: outcome },
      ]
        .filter(Boolean)
        .map((event) => ({ name: 'act', executionId, ...event })),
    );
    expect(rig.executor.status()).toMatchObject({
      active: running || ahead ? 1 : 0,
      queued: ahead === 2 || (ahead && !outcome) ? 1 : 0,
    });
    expect(rig.signal?.aborted).toBe(facts.begun.includes('authorize') ? facts.aborted : undefined);
    expect(Boolean(rig.closed)).toBe(Boolean(over) && facts.interruptions.includes('closed'));

    const [row] = await db.query(`SELECT state, evidence FROM sluice_executions WHERE id = '${executionId}'`);
    expect([row?.state, JSON.parse(row?.evidence ?? '{}').state]).toEqual([facts.row, facts.evidence]);
    expect([rig.actor.getSnapshot().value, state]).toEqual([facts.state, facts.state]);
  }

  async function finish(rig) {
    rig.aborter.abort();
    rig.blocker.resolve();
    for (const work of Object.values(rig.works)) work.reject(new Error('The path has ended.'));
    await rest(rig);
    await rig.finish();
  }

  const facts = {
    state: 'queued',
    submitted: false,
    ahead: 0,
    aborted: false,
    begun: [],
    observed: [],
    interruptions: [],
  };
  const input = () => ({ sideEffect, privileged, journaled, mayDefer: inRun });
  return { model: { machine: toolMachine, input, facts, steps: toolSteps(variant) }, start, check, finish };
}
