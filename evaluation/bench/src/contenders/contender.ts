import type { Prompt } from '../content.js';
import type { Protocol, Workload } from '../row.js';

/** What a contender is given to build its client from. */
export interface Setup {
  readonly protocol: Protocol;
  readonly origin: string;
  readonly model: string;
  readonly workload: Workload;
  readonly prompt: Prompt;
  /** Registers something to close when the row ends. */
  readonly own: <Owner extends { close(): Promise<unknown> }>(owner: Owner) => Owner;
}

/**
 * The measured part: one request, whose answer goes to `emit` whole or delta by delta.
 *
 * A history is put in the contender's own shape beforehand, as an application would keep it. An image
 * starts as bytes for everyone, so encoding it is measured.
 */
export type Operation = (emit: (text: string) => void) => Promise<void>;

/** The exports of a contender's file. */
export type Operations = Record<Workload['operation'], (setup: Setup) => Operation>;
