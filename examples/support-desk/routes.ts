// The desk's API. Each route is given a user who has signed in.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { AiError } from 'sluice-ai';
import { AgentRunError, type RunResult, type RunStatus } from 'sluice-ai/agent';
import type { Principal } from 'sluice-ai/tools';
import { pipeChat, readChatRequest, type Ending } from 'sluice-ai/ui';
import { Ticket, type Overview } from './api.js';
import { loadChat, saveChat, type Chat } from './chats.js';
import { accountOf, agent, budgetOf, executor, tickets } from './desk.js';
import { payments, TENANTS } from './shop.js';

/** Writes the response itself, or returns a value to send as JSON. `id` is the query's. */
type Route = (call: {
  user: Principal;
  id: string;
  request: IncomingMessage;
  response: ServerResponse;
}) => Promise<unknown>;

/** Stores a run's history however it ended: answered, paused, failed, or stopped by the user. */
const remember =
  (user: Principal, chatId: string) =>
  async ({ result, error, messages }: Ending<RunResult>): Promise<void> => {
    if (error) console.log(`A run ended with ${error.code}: ${error.message}`);
    // Another replica may have gone on with the run, and its history is the true one.
    if (error?.code === 'lease_lost') return;
    // After these two failures the run is kept, for Continue.
    const isKept = error instanceof AgentRunError && ['store_failed', 'closed'].includes(error.code);
    const runId = isKept ? error.runId : result?.status === 'completed' ? undefined : result?.runId;
    if (messages) await saveChat(user, chatId, { history: messages, runId });
  };

/** The store knows best: since the chat was saved, another tab may have approved, and its replica may have died. */
async function standingOf(user: Principal, { runId }: Chat): Promise<RunStatus | undefined> {
  if (!runId) return undefined;
  const status = ['running', 'abandoned', 'suspended', 'uncertain'] as const;
  const [unfinished] = await agent.runs({ runId, tenant: user.tenant, status });
  return unfinished?.status;
}

/** To cancel these would leave a history that calls a refund not made, when it may have been. */
const IN_THE_WAY: Partial<Record<RunStatus, string>> = {
  uncertain: 'An operator must check the refund first.',
  running: 'The last answer is still being written.',
  abandoned: 'The last answer was interrupted. Press Continue first.',
};

const chat: Route = async ({ user, request, response }) => {
  const asked = await readChatRequest(request);
  const caller = { host: user, deps: { chatId: asked.chatId } };
  const options = { messageId: asked.messageId, onEnd: remember(user, asked.chatId) };

  if (asked.kind === 'resume') {
    // The store decides between two presses of Approve, on this replica or any other.
    const { runId, decisions } = asked;
    await pipeChat(
      (signal) => agent.resumeStream(runId, decisions, { ...caller, signal }),
      response,
      options,
    );
    return;
  }
  const saved = await loadChat(user, asked.chatId);
  const standing = await standingOf(user, saved);
  const obstacle = standing && IN_THE_WAY[standing];
  if (obstacle) throw new AiError('conflict', obstacle);
  // The user has moved on, so the approval that they passed over must not be usable later.
  if (saved.runId) await agent.cancel(saved.runId, { host: user });
  await pipeChat(
    (signal) => agent.stream([asked.message], { ...caller, history: saved.history, signal }),
    response,
    options,
  );
};

/** Goes on with a run that a drain or a crash interrupted, or whose uncertain refund has been reconciled. */
const goOn: Route = async ({ user, id, response }) => {
  const { runId } = await loadChat(user, id);
  if (!runId) throw new AiError('not_found', 'This chat has nothing to go on with.');
  const caller = { host: user, deps: { chatId: id } };
  const options = { onEnd: remember(user, id) };
  await pipeChat((signal) => agent.resumeStream(runId, [], { ...caller, signal }), response, options);
};

const ticket: Route = async ({ user, id, response }) => {
  const { history } = await loadChat(user, id);
  const prompt = `Write a support ticket for this conversation:\n${JSON.stringify(history)}`;
  await pipeChat(
    (signal) => tickets.stream(prompt, { schema: Ticket }, { budget: budgetOf(user), signal }),
    response,
  );
};

const overview: Route = async ({ user, id }): Promise<Overview> => ({
  waiting: await standingOf(user, await loadChat(user, id)),
  budget: {
    ...(await accountOf(user.tenant).status()),
    limitMicros: TENANTS.get(user.tenant)!.dailyBudgetMicros,
  },
  refunds: await payments.list(user.tenant),
  uncertain: await executor.uncertain({ tenant: user.tenant }),
});

/** For an operator: asks the payment service what became of an uncertain refund, and records its answer. */
const reconcile: Route = async ({ user: { tenant }, id }) => {
  const [execution] = await executor.uncertain({ tenant, executionId: id });
  if (!execution) throw new AiError('not_found', 'There is no such uncertain refund.');
  const refund = (await payments.list(tenant)).find(({ key }) => key === execution.idempotencyKey);
  const committed = refund !== undefined;
  await executor.reconcile(id, { tenant, committed, result: refund && { refundedCents: refund.cents } });
  return { committed };
};

export const routes = new Map([
  ['POST /api/chat', chat],
  ['POST /api/go-on', goOn],
  ['POST /api/ticket', ticket],
  ['GET /api/overview', overview],
  ['POST /api/reconcile', reconcile],
]);
