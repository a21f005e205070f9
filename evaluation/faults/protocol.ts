/** What the fault run and its replicas agree on. */

export const TENANT = 'acme';
export const RUN_LEASE_MS = 2000;
export const SLOT_LEASE_MS = 3000;
export const SLOTS = 5;
export const AFFORDABLE_CALLS = 50;
export const TOKENS_PER_CALL = 100;
export const BUDGET = { period: 'total', maxTotalTokens: AFFORDABLE_CALLS * TOKENS_PER_CALL } as const;

/** Where a run can be when a fault lands, in the order that it passes them. */
export const WINDOWS = [
  'creating or claiming the run',
  'during a model request',
  'saving a reply',
  'writing the intent',
  'between intent and payment',
  'between payment and reply',
  'writing the outcome',
  'saving the result',
  'saving a pause',
] as const;
export type Window = (typeof WINDOWS)[number];

export const needsApproval = (order: string): boolean => Number(order) % 5 === 0;

export interface Setup {
  readonly job: 'shop' | 'caller';
  readonly address: object;
  readonly modelUrl: string;
  readonly paymentsUrl?: string;
  /** Leaves out the journal, the account and the shared slots, to show that the checks can fail. */
  readonly unprotected: boolean;
}

export type Command =
  | { type: 'order'; order: string }
  /** The replica signals itself as a run enters the window, since some last less than a millisecond. */
  | { type: 'aim'; window: Window; signal: NodeJS.Signals }
  | { type: 'grace'; graceMs: number }
  | { type: 'call'; under: 'budget' | 'slots'; count: number; prompt: string };

export type Notice =
  | { type: 'ready' | 'struck' | 'draining' }
  /** Its event loop stood still for long enough to put a lease at risk. */
  | { type: 'stalled' }
  | { type: 'entered'; order: string; window: Window }
  | { type: 'approving'; order: string }
  /** A status, or an error's code. */
  | { type: 'ended'; order: string; outcome: string }
  | { type: 'called'; outcomes: string[] };

export interface PaymentRequest {
  readonly order: string;
  readonly idempotencyKey: string;
  readonly executionId: string;
  readonly pid: number;
}

/** What one part of the fault run measured, and which promises it saw broken. */
export interface Findings {
  readonly figures: Record<string, unknown>;
  readonly breaches: string[];
}
