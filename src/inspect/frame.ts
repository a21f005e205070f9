import type { SlotPool } from '../../machines/index.js';
import type { Ledger, Usage } from '../runtime/spending.js';

/* What the server tells the page. Times are milliseconds on the backend's `performance.now()`. */

/** An actor entered `state` because of `event`. */
export interface Transition {
  readonly state: string;
  readonly event: string;
  readonly atMs: number;
}

/** What is known of an actor beside its states. */
export interface Facts {
  readonly outcome?: string | undefined;
  readonly errorCode?: string | undefined;
  readonly model?: string | undefined;
  readonly usage?: Usage | undefined;
  readonly ledger?: Ledger | undefined;
}

/** One actor of the timeline. */
export interface Row extends Facts {
  /** Unique in this inspector, and rising with time. */
  readonly key: number;
  readonly id: string;
  readonly chart: string;
  readonly name: string;
  readonly state: string;
  /** It is `uncertain`, or its caller was told so and it is still `cancelling`. */
  readonly inDoubt: boolean;
  readonly depth: number;
  readonly startMs: number;
  readonly endMs: number | undefined;
  readonly transitions: readonly Transition[];
}

/** Which trees the timeline lists. */
export type Filter = 'all' | 'live' | 'failed' | 'uncertain';

/** What one page asks to see. */
export interface Query {
  readonly filter: Filter;
  /** The key of the actor whose details are open. */
  readonly selected: number | undefined;
}

export type PoolRow = Pick<SlotPool, 'kind' | 'name' | 'active' | 'queued'> & {
  /** `null` is no limit. */
  readonly maxConcurrent: number | null;
  readonly maxQueued: number | null;
};

/** All that a page shows. No frame builds on another, so any can be dropped. */
export interface Frame {
  readonly nowMs: number;
  /** The Unix time at which `nowMs` was 0. */
  readonly originMs: number;
  /** By chart and state, the actors that are there now. For a final state, all that have ended there. */
  readonly counts: Readonly<Record<string, Readonly<Record<string, number>>>>;
  readonly pools: readonly PoolRow[];
  /** Newest first, each a root and then the actors beneath it. */
  readonly trees: readonly (readonly Row[])[];
  readonly selected: Row | undefined;
  /** How many actors in the history pass the filter and did not fit in this frame. */
  readonly more: number;
  /** How many actors were never listed, because the history was full of live ones. */
  readonly unlisted: number;
}
