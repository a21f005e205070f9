import type { Ledger } from '../runtime/spending.js';

/** A generation's ledger, which counts its attempts and their output as well. */
export interface StructuredLedger extends Ledger {
  /** The first and each repair, sent or not. Retries and fallbacks count only in `requests`. */
  readonly attempts: number;
  /** The UTF-8 bytes of text that the model wrote, in all attempts. */
  readonly outputBytes: number;
}
