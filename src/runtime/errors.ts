import type { Effect } from '../../machines/index.js';
import type { Ledger } from './spending.js';

/** Every reason that Sluice gives for a failure. docs/errors.md explains each. */
export type AiErrorCode =
  // The host's mistakes.
  | 'invalid_options'
  | 'invalid_request'
  | 'unsupported'
  | 'request_too_large'
  | 'duplicate_name'
  | 'registry_full'
  | 'unknown_provider'
  | 'unauthenticated'
  | 'callback_failed'
  // Our own refusals, and work that was cut short.
  | 'queue_full'
  | 'circuit_open'
  | 'budget_exceeded'
  | 'cancelled'
  | 'timeout'
  | 'idle_timeout'
  | 'closed'
  | 'close_timeout'
  // What the provider answered.
  | 'unauthorized'
  | 'model_not_found'
  | 'context_overflow'
  | 'request_rejected'
  | 'rate_limited'
  | 'quota_exceeded'
  | 'server_error'
  | 'reply_failed'
  | 'blocked'
  | 'truncated'
  // What went wrong on the way.
  | 'connection_failed'
  | 'redirect_refused'
  | 'unexpected_content_type'
  | 'malformed_reply'
  | 'incomplete_stream'
  | 'reply_too_large'
  | 'provider_failed'
  // What a model's output, or a tool, came to.
  | 'malformed_output'
  | 'invalid_output'
  | 'output_too_large'
  | 'usage_unknown'
  | 'tool_failed'
  // Stored runs and effects.
  | 'not_found'
  | 'conflict'
  | 'version_mismatch'
  | 'run_expired'
  | 'lease_lost'
  | 'store_failed'
  | 'internal';

/** What a failed call did before it failed. */
export interface AiErrorFacts {
  readonly effect?: Effect;
  readonly attempts?: number;
  readonly ledger?: Ledger;
}

/** One way in which a value fails its schema. It may quote the value, so keep it out of logs. */
export interface Issue {
  /** Such as `$.items[0].name`, where `$` is the whole value. */
  readonly path: string;
  readonly message: string;
}

/** What an error has that may quote anything. It is read through getters, which no logger calls. */
type Unlogged = Partial<Pick<AiError, 'thrown' | 'issues'>>;

const unlogged = new WeakMap<AiError, Unlogged>();

/** Every failure that Sluice reports. A log of it never shows a key, a prompt or a reply. */
export class AiError extends Error {
  override readonly name: string = 'AiError';
  readonly code: AiErrorCode;
  /** `none`: nothing was sent. `known`: the provider said what it did. `unknown`: it may have run, and billed. */
  readonly effect: Effect;
  /** How many requests were dispatched, counting retries and fallbacks. */
  readonly attempts: number;
  /** What the call had spent, if it ran under a budget. */
  declare readonly ledger?: Ledger;

  constructor(code: AiErrorCode, message: string, facts: AiErrorFacts = {}) {
    super(message);
    this.code = code;
    this.effect = facts.effect ?? 'none';
    this.attempts = facts.attempts ?? 0;
    if (facts.ledger) this.ledger = facts.ledger;
  }

  /** What a host's callback or database threw. It may quote anything, so unlike a `cause` it stays out of logs. */
  get thrown(): unknown {
    return unlogged.get(this)?.thrown;
  }

  /** What was wrong with the model's output. It may quote that, so it too stays out of logs. */
  get issues(): readonly Issue[] | undefined {
    return unlogged.get(this)?.issues;
  }
}

/** Gives an error its `thrown` and `issues`, such as those of the error that it stands for. */
export function withUnlogged<E extends AiError>(error: E, { thrown, issues }: Unlogged): E {
  unlogged.set(error, { thrown, issues });
  return error;
}

export const withThrown = <E extends AiError>(error: E, thrown: unknown): E =>
  withUnlogged(error, { thrown });

/** The error for an exception of the host's code. `who` begins the sentence. */
export const callbackFailed = (who: string, thrown: unknown, facts?: AiErrorFacts): AiError =>
  withThrown(
    new AiError('callback_failed', `${who} threw. Its exception is in error.thrown.`, facts),
    thrown,
  );

/** What is known about a provider's failure. */
export interface AiProviderErrorFacts extends AiErrorFacts {
  readonly status?: number | undefined;
  readonly retryable?: boolean | undefined;
  readonly retryAfterMs?: number | undefined;
  readonly providerCode?: string | undefined;
  readonly providerRequestId?: string | undefined;
}

const TRANSIENT_KINDS = {
  rate_limited: 'rateLimit',
  server_error: 'server',
  timeout: 'timeout',
  idle_timeout: 'timeout',
  connection_failed: 'connection',
  incomplete_stream: 'connection',
  malformed_reply: 'malformed',
  unexpected_content_type: 'malformed',
} as const;

/** The classes of failure that may pass by themselves. */
export type TransientKind = (typeof TRANSIENT_KINDS)[keyof typeof TRANSIENT_KINDS];

export const transientKind = (code: AiErrorCode): TransientKind | undefined =>
  (TRANSIENT_KINDS as Partial<Record<AiErrorCode, TransientKind>>)[code];

/** A failure of the provider, or of the way to it. */
export class AiProviderError extends AiError {
  override readonly name: string = 'AiProviderError';
  /** The HTTP status, if a reply began. */
  readonly status: number | undefined;
  /** Whether the same request might succeed later. */
  readonly retryable: boolean;
  /** How long the provider asked us to wait. */
  readonly retryAfterMs: number | undefined;
  /** The vendor's own name for the error. */
  readonly providerCode: string | undefined;
  /** The id to quote to the vendor's support. */
  readonly providerRequestId: string | undefined;

  constructor(code: AiErrorCode, message: string, facts: AiProviderErrorFacts = {}) {
    const { status } = facts;
    const refused = status !== undefined && status >= 300 && status < 500;
    super(code, message, { ...facts, effect: facts.effect ?? (refused ? 'known' : 'unknown') });
    this.status = status;
    this.retryable = facts.retryable ?? transientKind(code) !== undefined;
    this.retryAfterMs = facts.retryAfterMs;
    this.providerCode = facts.providerCode;
    this.providerRequestId = facts.providerRequestId;
  }
}

/** Adds what an outer layer knows to an error on its way up. Each call owns its errors, so none is shared. */
export const amend = <E extends AiError>(error: E, facts: AiErrorFacts): E => Object.assign(error, facts);

/** A foreign exception may quote anything, so only its kind is passed on. */
export function toAiError(thrown: unknown, facts?: AiErrorFacts): AiError {
  if (thrown instanceof AiError) return thrown;
  const kind = thrown instanceof Error ? thrown.name : typeof thrown;
  const message = `An unexpected ${kind} stopped the call. It is in error.thrown: please report it as a bug.`;
  return withThrown(new AiError('internal', message, facts), thrown);
}

const CERTAINTY: readonly Effect[] = ['none', 'known', 'unknown'];

/** The effect of two pieces of work taken together. */
export const combineEffects = (a: Effect, b: Effect): Effect =>
  CERTAINTY.indexOf(a) > CERTAINTY.indexOf(b) ? a : b;
