import { runAttempt, type AttemptPlan } from '../calls/attempt-task.js';
import { withInstruction } from '../model/instructions.js';
import type { ChatResult } from '../model/reply.js';
import type { ModelRequest, RequestTool } from '../model/request.js';
import { read, string } from '../runtime/check.js';
import { askModel } from './ask-model.js';
import { toHistory } from './history.js';
import { givesOutput, judgeReply, requireWhole, SKIPPED, textCandidate } from './judge.js';
import { askHost, contextOf, describeCall, type Run } from './run.js';
import { modelOptions, type AgentSettings } from './settings.js';
import { Snapshots } from './snapshots.js';
import { answerCall, failure, newTurn, type Turn } from './turn.js';

function takePendingMessages({ state, inbox, audience }: Run): void {
  const messages = state.pending.splice(0).concat(inbox?.take() ?? []);
  for (const message of messages) state.messages.push(message);
  if (messages.length > 0) audience?.tell({ type: 'messages_enqueued', messages: toHistory(messages) });
}

async function offerTools(run: Run): Promise<RequestTool[]> {
  const { settings, state, audience } = run;
  const { executor, filterTools, plan } = settings;
  let tools = executor?.tools().map((tool): RequestTool => tool.definition) ?? [];
  // A tool that was registered after the agent was made must not pass for an output.
  tools = tools.filter(({ name }) => !plan.toolSources.has(name));
  if (filterTools) {
    const allowed = await askHost('filterTools', run.scope, (call) => {
      const context = contextOf(run, call);
      return Promise.all(tools.map(async ({ name }) => filterTools(name, context)));
    });
    tools = tools.filter((_, at) => allowed[at] === true);
  }
  const before = state.offered;
  const offered = (state.offered = tools.map(({ name }) => name));
  if (audience) {
    const added = offered.filter((name) => !before.includes(name));
    const removed = before.filter((name) => !offered.includes(name));
    if (added.length + removed.length > 0) audience.tell({ type: 'tools_changed', added, removed });
  }
  return tools.concat(plan.tools);
}

/** An option that may be a function of the step. */
const forStep = async <T>(
  run: Run,
  name: 'instructions' | 'modelOptions',
  check: (value: unknown) => T,
): Promise<T | undefined> => {
  const option = run.settings[name];
  if (typeof option !== 'function') return option as T | undefined;
  return read(
    check,
    await askHost(name, run.scope, (call) => option(contextOf(run, call))),
    `${name}()`,
    'callback_failed',
  );
};

async function buildRequest(run: Run): Promise<ModelRequest> {
  const { settings, state, book, requestId } = run;
  const { instruction, format } = settings.plan;
  const tools = await offerTools(run);
  const instructions = await forStep(run, 'instructions', string);
  const { toolChoice, parallelToolCalls, maxTokens, ...options } =
    (await forStep(run, 'modelOptions', modelOptions)) ?? {};
  const system = [instructions, instruction].filter(Boolean).join('\n\n');
  return {
    messages: system ? withInstruction(state.messages, system) : [...state.messages],
    stream: run.audience !== undefined,
    maxTokens: book.outputCap(maxTokens),
    ...options,
    ...(format && { format }),
    ...(requestId !== undefined && { requestId }),
    ...(tools.length > 0 && {
      tools,
      ...(toolChoice && { toolChoice }),
      ...(parallelToolCalls !== undefined && { parallelToolCalls }),
    }),
  };
}

/** Makes a judged reply the run's turn, and counts the calls that it asks for. */
function admit({ state, settings, audience }: Run, turn: Turn): void {
  state.turn = turn;
  for (const call of turn.calls) {
    if (settings.plan.toolSources.has(call.part.name)) continue;
    audience?.tell({ type: 'tool_call', ...describeCall(call) });
    const open = call.status === 'open';
    if (open) state.toolCalls++;
    if (open && state.offered.includes(call.part.name)) continue;
    if (open)
      answerCall(
        call,
        failure(`There is no such tool now. The tools are: ${state.offered.join(', ') || 'none'}.`),
      );
    audience?.tell({
      type: 'tool_result',
      ...describeCall(call),
      state: call.result === SKIPPED ? 'skipped' : 'unknown-tool',
      content: call.result!.content,
    });
  }
}

const checksOutput = ({ plan, validators }: AgentSettings): boolean =>
  plan.choices.length + validators.length > 0;

/** A reply whose output may be refused is an attempt, whose chart says whether the model may try again. */
async function attemptOutput(run: Run, reply: ChatResult, onJudged: (turn: Turn) => void): Promise<void> {
  const { settings, state, book, audience } = run;
  const { maxTotalTokens, maxCostMicros } = book.budget;
  const plan: AttemptPlan<void> = {
    attempt: state.outputRetries + 1,
    maxAttempts: settings.maxOutputRetries + 1,
    usageAccounted: () => (maxTotalTokens ?? maxCostMicros) === undefined || book.allowsRepair,
    dispatch: (_, sink) => sink.succeed(reply),
    async judge(_, attempt) {
      const { turn, fault } = await judgeReply(run, attempt, reply);
      onJudged(turn);
      return fault ? { ok: false, ...fault } : { ok: true, value: undefined };
    },
  };
  const { judgement } = await runAttempt(plan, run.scope);
  if (judgement.ok) return;
  state.outputRetries++;
  audience?.tell({ type: 'output_retry' });
}

/** Asks the model, and makes its reply the run's turn. */
export async function requestTurn(run: Run, onOutput: () => void): Promise<void> {
  const { state, audience } = run;
  state.answer = undefined;
  state.steps++;
  takePendingMessages(run);
  const request = await buildRequest(run);
  audience?.tell({ type: 'step_start', step: state.steps });

  let turn: Turn | undefined;
  const output = audience && new Snapshots(run, audience, onOutput);
  try {
    const reply = await askModel(run, request, output);
    turn = newTurn(reply.message);
    requireWhole(reply);
    if (givesOutput(run, reply)) {
      if (checksOutput(run.settings)) await attemptOutput(run, reply, (judged) => (turn = judged));
      else turn.candidate = textCandidate(reply.text);
    }
    admit(run, turn);
  } catch (error) {
    // A refused reply stays in the history. One whose check was stopped does not, or a resume would act on it.
    if (turn && !run.scope.root.stopCode) state.turn = turn;
    throw error;
  } finally {
    output?.close();
  }
}
