import { effectOf } from '../budget/ledger.js';
import { AiError, AiProviderError, withUnlogged } from '../runtime/errors.js';
import type { StructuredLedger } from './ledger.js';

/** A generation that gave no value. It holds a code and the ledger, and a log of it shows nothing of the output. */
export class StructuredResponseError extends AiError {
  override readonly name: string = 'StructuredResponseError';
  declare readonly ledger: StructuredLedger;
  /** The provider's error, if that is what ended it. */
  declare readonly cause?: AiProviderError;

  constructor(reason: AiError, ledger: StructuredLedger) {
    super(reason.code, reason.message, {
      effect: effectOf(ledger, reason.effect),
      attempts: ledger.requests,
      ledger,
    });
    if (reason instanceof AiProviderError) this.cause = reason;
    withUnlogged(this, reason);
  }
}
