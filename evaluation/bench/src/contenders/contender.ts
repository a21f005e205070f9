import type { Prompt } from '../content.js';
import type { Protocol, Workload } from '../workload.js';

/** What a contender is given to build its client from. */
export interface Setup {
  readonly protocol: Protocol;
  readonly origin: string;
  readonly model: string;
  readonly workload: Workload;
  readonly prompt: Prompt;
  /** To spread into a client's options. It is empty unless the workload injects a `fetch`. */
  readonly injected: { readonly fetch?: typeof fetch };
  /** Registers something to close when the row ends, before those registered earlier. A throw fails the row. */
  readonly own: <Owner extends { close(): unknown }>(owner: Owner) => Owner;
}

/**
 * The measured part, whose answer goes to `emit` whole or delta by delta. One that reads snapshots of partial
 * output returns how many it got.
 *
 * A history, tools and schemas are put in the contender's own shape beforehand, as an application would keep
 * them. An image starts as bytes for everyone, so encoding it is measured.
 */
export type Operation = (emit: (text: string) => void) => Promise<number | void>;

/** In place of an operation: another process sends the requests of a round, and verifies the answers. */
export interface Served {
  round(timesPerLane: number): Promise<void>;
}

/** The exports of a file in a contender's folder. */
export type Family = Record<
  Workload['operation'],
  (setup: Setup) => Operation | Served | Promise<Operation | Served>
>;
