export type { Budget, Estimator } from '../budget/budget.js';
export type { Ledger, LedgerEntry } from '../runtime/spending.js';
export type { Pricing } from '../budget/pricing.js';
export type { DeepPartial, Infer, Schema } from '../schema/schema.js';
export {
  createStructuredClient,
  type Generated,
  type GenerateOptions,
  type StructuredClient,
  type StructuredClientOptions,
  type StructuredEvent,
} from './client.js';
export { StructuredResponseError } from './error.js';
export type { StructuredLedger } from './ledger.js';
