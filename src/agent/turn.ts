import { randomUUID } from 'node:crypto';
import type { RunProgress } from '../../machines/index.js';
import type { AssistantMessage, ToolCallPart } from '../model/messages.js';
import type { RequestMessage, RequestToolResult } from '../model/request.js';
import type { Json } from '../runtime/json.js';
import type { Issue } from '../runtime/errors.js';

/** What the model is told of a call. */
export interface CallResult {
  readonly content: Json;
  readonly isError?: boolean;
}

/** One tool call of a turn, and how far it has come. */
export interface Call {
  /** Ours, since a model can reuse its own. Approvals and idempotency keys go by it. */
  readonly id: string;
  readonly part: ToolCallPart;
  status: 'open' | 'deferred' | 'uncertain' | 'done';
  /** Why it is deferred. */
  mode?: 'requires-approval' | 'external';
  approved?: boolean;
  /** An external call's result, which counts once the call has been authorized again. */
  supplied?: CallResult;
  result?: CallResult;
}

/** Output that has passed its schema and the validators. */
export interface Candidate {
  readonly name: string;
  readonly json: string;
  readonly value: unknown;
  /** The `id` of the output tool's call, if it came that way. */
  readonly callId?: string | undefined;
}

/** A reply of the model, until it and its results join the history. */
export interface Turn {
  readonly message: AssistantMessage;
  readonly calls: Call[];
  candidate?: Candidate | undefined;
  /** What was wrong with an answer that came as text. */
  feedback?: string | undefined;
}

export const toolCallsIn = ({ content }: AssistantMessage): ToolCallPart[] =>
  content.filter((part) => part.type === 'tool_call');

export const newTurn = (message: AssistantMessage): Turn => ({
  message,
  calls: toolCallsIn(message).map((part) => ({ id: randomUUID(), part, status: 'open' })),
});

export function answerCall(call: Call, result: CallResult): void {
  call.status = 'done';
  call.result = result;
}

export const failure = (content: string): CallResult => ({ content, isError: true });

export const describeIssues = (issues: readonly Issue[]): string =>
  issues.map(({ path, message }) => `- ${path}: ${message}`).join('\n');

const PRECEDENCE = ['uncertain', 'deferred', 'open'] as const;

export const standingOf = (turn: Turn | undefined): RunProgress['turn'] =>
  turn ? (PRECEDENCE.find((status) => turn.calls.some((call) => call.status === status)) ?? 'done') : 'none';

const UNFINISHED = {
  open: failure('Cancelled: the run stopped before this call had any effect.'),
  deferred: failure('Not run: this call is waiting for a decision.'),
  uncertain: failure('Uncertain: this call may or may not have had its effect. Do not repeat it.'),
};

/** For an external call whose result was supplied and not accepted. Its effect is not ours to deny. */
export const WITHHELD = failure(
  'Withheld: this call was carried out elsewhere, but its result cannot be shown. Do not repeat it.',
);

/** The messages of a turn. Every call has a result, finished or not, so a conversation can go on from them. */
export function messagesOf({ message, calls, feedback }: Turn): RequestMessage[] {
  const messages: RequestMessage[] = [message];
  const content = calls.map(({ part, status, result, supplied }): RequestToolResult => ({
    type: 'tool_result',
    callId: part.id,
    name: part.name,
    ...(status === 'done' ? result! : supplied ? WITHHELD : UNFINISHED[status]),
  }));
  if (content.length > 0) messages.push({ role: 'tool', content });
  if (feedback !== undefined) messages.push({ role: 'user', content: feedback });
  return messages;
}
