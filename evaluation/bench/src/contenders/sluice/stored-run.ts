import assert from 'node:assert/strict';
import { createAgent } from 'sluice-ai/agent';
import { sqliteStore } from 'sluice-ai/store';
import { defineTool } from 'sluice-ai/tools';
import { audited, completedRuns, openSqlite } from '../../work/database.js';
import { findOrder } from '../../work/tools.js';
import type { Operation, Setup } from '../contender.js';
import { agentOptions, outputOf } from './agent.js';
import { messages } from './calls.js';
import { orderSpec, principal } from './tools.js';

async function stored(setup: Setup, needsApproval: boolean): Promise<Operation> {
  const db = openSqlite(setup);
  const tool = defineTool({
    ...orderSpec,
    ...(needsApproval && { sideEffect: true, execution: 'requires-approval' }),
    handler: (_, input) => findOrder(input),
  });
  const agent = setup.own(
    createAgent({ ...agentOptions(setup), tools: [tool], store: await sqliteStore(db) }),
  );
  const operation: Operation = async (emit) => {
    const result = await agent.run(messages(setup.prompt), { principal });
    if (!needsApproval) return emit(outputOf(result));
    assert.ok(result.status === 'paused');
    const decisions = result.pending.map(({ id }) => ({ id, action: 'approve' as const }));
    emit(outputOf(await agent.resume(result.runId, decisions, { principal })));
  };
  return audited(setup, operation, () => completedRuns(db, 'sluice_runs'));
}

export const storedRun = (setup: Setup): Promise<Operation> => stored(setup, false);
export const approvedRun = (setup: Setup): Promise<Operation> => stored(setup, true);
