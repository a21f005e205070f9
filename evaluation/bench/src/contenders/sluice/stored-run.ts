import assert from 'node:assert/strict';
import { createAgent, type Agent, type RunResult } from 'sluice-ai/agent';
import { sqliteStore } from 'sluice-ai/store';
import { defineTool } from 'sluice-ai/tools';
import { audited, completedRuns, openSqlite } from '../../work/database.js';
import { findOrder } from '../../work/tools.js';
import type { Operation, Setup } from '../contender.js';
import { agentOptions, outputOf } from './agent.js';
import { messages } from './calls.js';
import { orderSpec, principal } from './tools.js';

async function stored(
  setup: Setup,
  needsApproval: boolean,
  operationOn: (agent: Agent) => Operation,
): Promise<Operation> {
  const db = openSqlite(setup);
  const tool = defineTool({
    ...orderSpec,
    ...(needsApproval && { sideEffect: true, execution: 'requires-approval' }),
    handler: (_, input) => findOrder(input),
  });
  const agent = setup.own(
    createAgent({ ...agentOptions(setup), tools: [tool], store: await sqliteStore(db) }),
  );
  return audited(setup, operationOn(agent), () => completedRuns(db, 'sluice_runs'));
}

/** The arguments that resume a paused run with everything approved. */
function approving(result: RunResult | undefined): Parameters<Agent['resume']> {
  assert.ok(result?.status === 'paused');
  return [result.runId, result.pending.map(({ id }) => ({ id, action: 'approve' })), { principal }];
}

export const storedRun = (setup: Setup): Promise<Operation> =>
  stored(
    setup,
    false,
    (agent) => async (emit) => emit(outputOf(await agent.run(messages(setup.prompt), { principal }))),
  );

export const approvedRun = (setup: Setup): Promise<Operation> =>
  stored(setup, true, (agent) => async (emit) => {
    const paused = await agent.run(messages(setup.prompt), { principal });
    emit(outputOf(await agent.resume(...approving(paused))));
  });

export const approvedStream = (setup: Setup): Promise<Operation> =>
  stored(setup, true, (agent) => async (emit) => {
    let paused: RunResult | undefined;
    for await (const event of agent.stream(messages(setup.prompt), { principal })) {
      if (event.type === 'stopped') paused = event.result;
    }
    for await (const event of agent.resumeStream(...approving(paused))) {
      if (event.type === 'part_delta') emit(event.delta);
    }
  });
