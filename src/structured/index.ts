export type { DeepPartial } from '../schema/schema.js';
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
