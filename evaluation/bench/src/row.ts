import type { ContenderName } from './contenders/index.js';

export const protocols = ['openai-chat', 'openai-responses', 'anthropic', 'gemini'] as const;
export type Protocol = (typeof protocols)[number];

/** What a contender does and how the server answers. Plain data, because it crosses processes. */
export interface Workload {
  /** The export to run from each contender's file. */
  readonly operation: 'call' | 'stream';
  /** Operations that the caller keeps going at once. */
  readonly atOnce: number;
  /** Operations to run before anyone asks whether the cost has settled. */
  readonly warmUp: number;
  /** The fewest operations in a round. By default, `atOnce`. */
  readonly minOperations?: number;
  readonly messages: number;
  /** Adds an image of this size to the last message. */
  readonly imageBytes?: number;
  /** The length of the answer. A buffered reply holds the same deltas, joined. */
  readonly deltas: number;
  /** The server waits this long between the events of a stream. */
  readonly paceMs?: number;
  /** The server pauses each stream after this many deltas, until it is told to go on. */
  readonly holdAfterDeltas?: number;
  /** The server answers nothing until this many requests are open. */
  readonly gather?: number;
  /** Sluice only: limits to use in place of the provider's defaults. */
  readonly limits?: { readonly maxConcurrent: number; readonly maxQueued?: number };
  /** Sluice only: put a limit, a fallback and a retry around the provider. */
  readonly stacked?: boolean;
}

export type Target =
  /** The best peer's cost is at least this many times ours. */
  | { readonly kind: 'peers'; readonly atLeast: number; readonly aim?: number }
  /** Our cost is at most this many times our own on the baseline. */
  | { readonly kind: 'baseline'; readonly atMost: number; readonly baseline: Workload };

/** One line of the report, for each of its protocols. */
export interface Row {
  readonly id: string;
  readonly title: string;
  readonly metric: 'cpu' | 'heap';
  readonly workload: Workload;
  readonly target: Target;
  /** By default, all of them. */
  readonly protocols?: readonly Protocol[];
  /** By default, all that speak the protocol. */
  readonly contenders?: readonly ContenderName[];
  /** Runs in fresh processes, because it would leave a swollen heap to the rows after it. */
  readonly isolated?: boolean;
}
