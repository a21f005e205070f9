import type { AgentEvent, RunRemains, StoppedRun } from '../agent/results.js';
import { gaveNoReason, uncleanStop } from '../model/finish.js';
import type { Message } from '../model/messages.js';
import type { ChatResult, StreamEvent } from '../model/reply.js';
import { AiError } from '../runtime/errors.js';
import type { Ledger } from '../runtime/spending.js';

interface Completed extends RunRemains {
  readonly status: 'completed';
  readonly outputName: string;
  readonly output: unknown;
}

type LastEvent =
  | Extract<StreamEvent, { type: 'finish' }>
  | { readonly type: 'stopped'; readonly result: StoppedRun }
  | { readonly type: 'final_result'; readonly result: Completed }
  | { readonly type: 'final_result'; readonly data: unknown; readonly ledger: Ledger };

/** What a provider's, a structured client's or an agent's stream yields. */
export type RelayEvent =
  | string
  | Exclude<AgentEvent, { type: LastEvent['type'] | 'partial_output' }>
  | { readonly type: 'partial_output'; readonly outputName?: string; readonly value: unknown }
  | LastEvent;

/** An event that is not a stream's last. */
export type Progress = Exclude<RelayEvent, LastEvent>;

/**
 * A stream, or a function that makes one with this signal. A disconnect cancels either, but only a stream that
 * was given the signal can say afterwards what it had said and spent.
 */
export type RelaySource<Event> =
  | AsyncIterable<Event>
  | ((signal: AbortSignal) => AsyncIterable<Event> | PromiseLike<AsyncIterable<Event>>);

/** What a stream of these events comes to: its text, a `ChatResult`, `{ data, ledger }` or a `RunResult`. */
export type RelayResult<Event> = Event extends string
  ? string
  : Event extends { readonly result: infer Result }
    ? Result
    : Event extends { readonly data: infer Data; readonly ledger: infer Spent }
      ? { readonly data: Data; readonly ledger: Spent }
      : never;

/** How a relayed stream ended. A suspended run and a reply that was cut off have both a result and an error. */
export interface Ending<Result = unknown> {
  readonly result: Result | undefined;
  /** Why the answer is not complete. */
  readonly error: AiError | undefined;
  /** The history to store, from a run's result or error. A run that never began has none. Not enumerable. */
  readonly messages: Message[] | undefined;
  readonly ledger: Ledger | undefined;
  /** Whether the client had left. */
  readonly disconnected: boolean;
}

export type AnyResult = string | ChatResult | Completed | StoppedRun | { data: unknown; ledger: Ledger };

export const isLast = (event: Exclude<RelayEvent, string>): event is LastEvent =>
  event.type === 'finish' || event.type === 'final_result' || event.type === 'stopped';

export const resultOf = (event: LastEvent): AnyResult =>
  'result' in event ? event.result : { data: event.data, ledger: event.ledger };

export const runOf = (result: AnyResult | undefined): Completed | StoppedRun | undefined =>
  typeof result === 'object' && 'status' in result ? result : undefined;

/** The typed output in a result. An answer in plain text is not one. */
export function outputOf(result: AnyResult): { name?: string; value: unknown } | undefined {
  if (typeof result === 'object' && 'data' in result) return { value: result.data };
  const run = runOf(result);
  if (run?.status !== 'completed' || (run.outputName === 'text' && typeof run.output === 'string'))
    return undefined;
  return { name: run.outputName, value: run.output };
}

/** The error for a result that a browser would take for a whole answer, and is not one. */
export function shortfallOf(result: AnyResult | undefined): AiError | undefined {
  if (runOf(result)?.status === 'suspended')
    return new AiError('closed', 'The run was suspended by a drain. It can be resumed.', { effect: 'known' });
  if (typeof result !== 'object' || !('finishReason' in result)) return undefined;
  return gaveNoReason(result) ? undefined : uncleanStop(result);
}

/** Adds the history and the ledger, from the result or else from what the stream threw. */
export function endingOf(outcome: Omit<Ending, 'messages' | 'ledger'>, thrown: AiError | undefined): Ending {
  const { messages, ledger } = (outcome.result ?? thrown ?? {}) as Partial<RunRemains>;
  return Object.defineProperty({ ...outcome, ledger }, 'messages', { value: messages }) as Ending;
}
