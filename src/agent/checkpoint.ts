import { budget } from '../budget/budget.js';
import { ledgerEntry } from '../budget/ledger.js';
import type { AssistantMessage } from '../model/messages.js';
import { assistantParts } from '../model/read-messages.js';
import type { RequestMessage } from '../model/request.js';
import {
  anything,
  boolean,
  integer,
  Invalid,
  list,
  number,
  oneOf,
  record,
  shape,
  string,
} from '../runtime/check.js';
import { AiError, withThrown } from '../runtime/errors.js';
import { copyJson, json, parseJson } from '../runtime/json.js';
import type { LedgerEntry } from '../runtime/spending.js';
import type { StoredRun } from '../store/contract.js';
import {
  copyLists,
  joinLists,
  keptFrom,
  storedLists,
  type GrowingLists,
  type Kept,
} from './growing-lists.js';
import { readAnyMessages, toHistory } from './history.js';
import type { RunState } from './run-state.js';
import { toolCallsIn, type Candidate, type Turn } from './turn.js';

/** A state with what the clock and the ledger said when it was saved. */
export interface Checkpoint extends RunState {
  readonly entries: readonly LedgerEntry[];
  /** Those that are not yet among the entries, if any. */
  readonly lostRequests?: number | undefined;
  readonly remainingMs: number;
}

/** What the store has once a checkpoint is written. */
export interface Saved {
  readonly lists: GrowingLists;
  /** The whole state is no larger than this. */
  readonly mostBytes: number;
}

/** A checkpoint for the store. */
export interface SerializedCheckpoint {
  readonly text: string;
  readonly saved: Saved;
}

/** Raise it when a change makes an older reader wrong, and migrate the older formats in `parseCheckpoint`. */
const FORMAT = 1;

const ANSWER_AGAIN = 'Give your final answer again.';

/** Nothing, if the host made something of the output that JSON would change, such as a Date. */
function storable(candidate: Candidate | undefined): Candidate | undefined {
  try {
    return candidate && { ...candidate, value: copyJson(candidate.value) };
  } catch {
    return undefined;
  }
}

function storedTurn({ message, calls, candidate, feedback }: Turn): object {
  const kept = storable(candidate);
  return {
    content: message.content,
    calls: calls.map(({ part: _part, ...call }) => call),
    candidate: kept,
    feedback: candidate && !kept ? ANSWER_AGAIN : feedback,
  };
}

function toText(checkpoint: Checkpoint, kept?: Kept): string {
  const { pending, turn } = checkpoint;
  const answer = storable(checkpoint.answer);
  const isAnswerLost = checkpoint.answer && !answer && pending.length === 0;
  return JSON.stringify({
    format: FORMAT,
    ...checkpoint,
    kept,
    ...storedLists(checkpoint, kept),
    pending: isAnswerLost ? [{ role: 'user', content: ANSWER_AGAIN }] : toHistory(pending),
    answer,
    turn: turn && storedTurn(turn),
  });
}

/** Given what is `saved`, the text is a change that leaves it out. The limit is on the whole state. */
export function serializeCheckpoint(
  checkpoint: Checkpoint,
  maxStateBytes: number,
  saved?: Saved,
): SerializedCheckpoint {
  const text = toText(checkpoint, saved && keptFrom(saved.lists, checkpoint));
  // A change adds less than its own size, so the whole is measured only when the sum of them passes the limit.
  let mostBytes = (saved?.mostBytes ?? 0) + Buffer.byteLength(text);
  if (saved && mostBytes > maxStateBytes) mostBytes = Buffer.byteLength(toText(checkpoint));
  if (mostBytes <= maxStateBytes) return { text, saved: { lists: copyLists(checkpoint), mostBytes } };
  throw new AiError(
    'request_too_large',
    `The run's state is over maxStateBytes (${maxStateBytes}). Shorten its history, or raise the limit.`,
  );
}

/** Each becomes an entry of the ledger, so a damaged count must not be taken at its word. */
const MAX_LOST_REQUESTS = 100_000;

const count = integer(0);
const result = shape({ content: json }, { isError: boolean });
const messages = (value: unknown): RequestMessage[] =>
  Array.isArray(value) && value.length === 0 ? [] : readAnyMessages(value);

const candidate = shape({ name: string, json: string, value: json }, { callId: string });

const turnFields = shape(
  {
    content: assistantParts,
    calls: list(
      shape(
        { id: string, status: oneOf('open', 'deferred', 'uncertain', 'done') },
        { mode: oneOf('requires-approval', 'external'), approved: boolean, supplied: result, result },
      ),
    ),
  },
  { candidate, feedback: string },
);

function turn(value: unknown): Turn {
  const { content, calls, ...rest } = turnFields(value);
  const message = { role: 'assistant', content } as AssistantMessage;
  const parts = toolCallsIn(message);
  const whole = calls.every(({ status, result, mode }) =>
    status === 'done' ? result : status !== 'deferred' || mode,
  );
  const isDistinct = (all: readonly { id: string }[]): boolean =>
    new Set(all.map(({ id }) => id)).size === all.length;
  if (parts.length !== calls.length || !whole || !isDistinct(parts) || !isDistinct(calls))
    throw new Invalid('does not match its calls');
  return { message, calls: calls.map((call, at) => ({ ...call, part: parts[at]! })), ...rest };
}

const checkpoint = shape(
  {
    format: anything,
    messages: readAnyMessages,
    pending: messages,
    receipts: list(
      shape({
        id: string,
        name: string,
        executionId: string,
        state: oneOf(
          'succeeded',
          'denied',
          'invalid',
          'unknown-tool',
          'overloaded',
          'cancelled',
          'failed',
          'uncertain',
        ),
      }),
    ),
    decided: list(string),
    steps: count,
    toolCalls: count,
    outputRetries: count,
    offered: list(string),
    budget,
    hasAccount: boolean,
    entries: list(ledgerEntry),
    remainingMs: number(0, Number.MAX_SAFE_INTEGER),
  },
  { turn, answer: candidate, requestId: string, lostRequests: integer(1, MAX_LOST_REQUESTS) },
);

// Arguments and results are each as deep as untrusted JSON may be, and lie some levels down.
const parse = (text: string | undefined): Readonly<Record<string, unknown>> =>
  record(parseJson(string(text), { maxJsonDepth: 128, maxJsonNodes: Infinity }));

export function parseCheckpoint({ state, changes }: StoredRun): Checkpoint {
  let format: unknown;
  try {
    const stored = parse(state);
    ({ format } = stored);
    if (format === FORMAT) {
      const { format: _format, ...fields } = checkpoint(joinLists(stored, changes.map(parse)));
      return fields;
    }
  } catch (thrown) {
    throw withThrown(
      new AiError('store_failed', 'The stored run is damaged, and was left as it is.'),
      thrown,
    );
  }
  const found = typeof format === 'number' ? `format ${format}` : 'an unknown format';
  throw new AiError(
    'version_mismatch',
    `The run was stored in ${found}, and this sluice-ai reads format ${FORMAT}. Upgrade it.`,
  );
}
