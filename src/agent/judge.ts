import type { OutputFault, Signalled } from '../calls/attempt-task.js';
import { gaveNoReason, requireCleanStop } from '../model/finish.js';
import { issuesOfInvalid } from '../model/invalid-arguments.js';
import type { ChatResult } from '../model/reply.js';
import type { Reading } from '../schema/output-reader.js';
import type { OutputSource } from './output-plan.js';
import { OutputRetry } from './output.js';
import { contextOf, type Run } from './run.js';
import {
  answerCall,
  describeIssues,
  failure,
  newTurn,
  type Call,
  type Candidate,
  type Turn,
} from './turn.js';
import { validated } from './validators.js';

/** Output that the model must mend, and what to tell it. */
interface Complaint extends OutputFault {
  readonly feedback: string;
}

/** A reply as a turn. `fault` is set if it tried to give the output and failed. */
export interface JudgedTurn {
  readonly turn: Turn;
  readonly fault?: OutputFault | undefined;
}

/** Anthropic stops for these in the middle of a turn, and goes on when the reply is sent back. */
const UNFINISHED_TURNS: ReadonlySet<string | undefined> = new Set(['pause_turn', 'compaction']);

const CAME_AS_TEXT = [
  {
    path: '$',
    message: "came as text, and not as a call of an output tool (outputMode 'prompted' takes text)",
  },
];

export const SKIPPED = failure('Skipped: the final answer had been given, so this call was not run.');

async function checked(run: Run, attempt: Signalled, candidate: Candidate): Promise<Candidate | Complaint> {
  const { validators } = run.settings;
  if (validators.length === 0) return candidate;
  const value = await validated(validators, candidate.value, contextOf(run, attempt, candidate.name));
  return value instanceof OutputRetry
    ? { code: 'invalid_output', issues: [{ path: '$', message: value.message }], feedback: value.message }
    : { ...candidate, value };
}

async function consider(
  run: Run,
  attempt: Signalled,
  { select }: OutputSource,
  pending: Reading | Promise<Reading>,
): Promise<Candidate | Complaint> {
  const reading = await pending;
  if (!reading.ok)
    return {
      code: reading.code,
      issues: reading.issues,
      feedback: `The answer is not valid. Mend this and answer again:\n${describeIssues(reading.issues)}`,
    };
  const { choice, value } = select(reading.value)!;
  return checked(run, attempt, {
    name: choice.name,
    value,
    json: JSON.stringify(select(reading.json)!.value),
  });
}

/** Takes the output, which stands after the first `before` calls, and skips the calls that the strategy says to. */
function accept(run: Run, turn: Turn, candidate: Candidate, before: number): JudgedTurn {
  const { endStrategy, plan } = run.settings;
  const runsUpTo = { early: 0, graceful: before, exhaustive: Infinity }[endStrategy];
  const isSkipped = (call: Call, at: number): boolean =>
    call.status === 'open' && (at >= runsUpTo || plan.toolSources.has(call.part.name));
  for (const call of turn.calls.filter(isSkipped)) answerCall(call, SKIPPED);
  turn.candidate = candidate;
  return { turn };
}

async function judgeCalls(run: Run, attempt: Signalled, turn: Turn): Promise<JudgedTurn> {
  let fault: JudgedTurn['fault'];
  for (const [at, call] of turn.calls.entries()) {
    const source = run.settings.plan.toolSources.get(call.part.name);
    if (!source) continue;
    const { arguments: given, invalidArguments } = call.part;
    // A validator may change its input, and the history must keep what the model wrote.
    const found = await consider(
      run,
      attempt,
      source,
      given === undefined
        ? { ok: false, code: 'malformed_output', issues: issuesOfInvalid(invalidArguments) }
        : source.reader.read(structuredClone(given)),
    );
    if ('feedback' in found) {
      answerCall(call, failure(found.feedback));
      fault = found;
    } else {
      answerCall(call, { content: 'The final answer was accepted.' });
      return accept(run, turn, { ...found, callId: call.id }, at);
    }
  }
  return { turn, fault };
}

export const textCandidate = (text: string): Candidate => ({
  name: 'text',
  value: text,
  json: JSON.stringify(text),
});

function judgeText(run: Run, attempt: Signalled, text: string): Promise<Candidate | Complaint> | Complaint {
  const { textSource, toolSources, instruction } = run.settings.plan;
  if (textSource) return consider(run, attempt, textSource, textSource.reader.readText(text));
  if (toolSources.size > 0) return { code: 'malformed_output', issues: CAME_AS_TEXT, feedback: instruction! };
  return checked(run, attempt, textCandidate(text));
}

const isUnfinished = ({ rawFinishReason }: ChatResult): boolean => UNFINISHED_TURNS.has(rawFinishReason);

/** Throws for a reply that was blocked or cut off. Without a reason, arguments and typed output still have to parse. */
export function requireWhole(reply: ChatResult): void {
  if (!isUnfinished(reply) && !gaveNoReason(reply)) requireCleanStop(reply);
}

/** Text beside calls was written without their results, so only `early` takes it for the output. */
const answersInText = ({ settings: { plan, endStrategy } }: Run, reply: ChatResult): boolean =>
  !isUnfinished(reply) &&
  (reply.toolCalls.length === 0 || (plan.textSource !== undefined && endStrategy === 'early'));

/** Whether a reply tries to give the output, and does more than call tools. */
export const givesOutput = (run: Run, reply: ChatResult): boolean =>
  answersInText(run, reply) || reply.toolCalls.some(({ name }) => run.settings.plan.toolSources.has(name));

/** Looks for the output in a reply, and validates it. It changes nothing of the run. */
export async function judgeReply(run: Run, attempt: Signalled, reply: ChatResult): Promise<JudgedTurn> {
  const turn = newTurn(reply.message);
  if (answersInText(run, reply)) {
    const found = await judgeText(run, attempt, reply.text);
    if (!('feedback' in found)) return accept(run, turn, found, 0);
    if (turn.calls.length === 0) return { turn: { ...turn, feedback: found.feedback }, fault: found };
  }
  return judgeCalls(run, attempt, turn);
}
