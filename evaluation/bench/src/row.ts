import type { Contender, ContenderName } from './contenders/index.js';
import { callsModel, type Protocol, type Workload } from './workload.js';

export type Target =
  /** The best peer's cost is at least this many times ours, or ours is at most `orFloor` times the floor's. */
  | { readonly kind: 'peers'; readonly atLeast: number; readonly orFloor?: number }
  /** Our cost is at most this many times the floor's, or at most `orUs`. */
  | { readonly kind: 'floor'; readonly atMost: number; readonly orUs?: number }
  /** Our cost is at most this many times our own on the baseline, which the report calls `name`. */
  | {
      readonly kind: 'baseline';
      readonly atMost: number;
      readonly baseline: Workload;
      readonly name: string;
    };

/** The target of every row that has none of its own. */
export const usualTarget: Target = { kind: 'peers', atLeast: 2, orFloor: 1.25 };

/**
 * The cost of one operation: `cpu` time, the `heap` that it holds, wall time (shown as a `rate`), or the
 * wall time from import to answer in a `cold` process.
 */
export type Metric = 'cpu' | 'heap' | 'rate' | 'cold';

/** One line of the report, for each of its protocols. */
export interface Row {
  readonly id: string;
  readonly title: string;
  readonly metric: Metric;
  readonly workload: Workload;
  readonly target: Target;
  /** By default, all of them. */
  readonly protocols?: readonly Protocol[];
  /** The protocols whose official SDK can do the job. By default, all of them. */
  readonly sdkProtocols?: readonly Protocol[];
  /** By default, all that speak the protocol. */
  readonly contenders?: readonly ContenderName[];
  /** Runs in fresh processes, because it would leave a swollen heap or its hooks to the rows after it. */
  readonly isolated?: boolean;
}

export function takesPart({ name, column, protocols }: Contender, row: Row, protocol: Protocol): boolean {
  if (column === 'sdk' && row.sdkProtocols?.includes(protocol) === false) return false;
  const speaks = protocols.includes(protocol);
  if (!row.contenders) return speaks;
  return row.contenders.includes(name) && (speaks || !callsModel(row.workload));
}
