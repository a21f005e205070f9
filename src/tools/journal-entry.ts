import type { ToolState } from '../../machines/index.js';
import { Errand } from '../runtime/errand.js';
import type { Json } from '../runtime/json.js';
import type { Owner } from '../runtime/owner.js';
import type { EffectRecord, Intent, Journal, PriorEffect } from '../store/contract.js';

/** An outcome that leaves no doubt, and is no success, had no effect. */
const recordOf = (outcome: ToolState, result: Json | undefined): EffectRecord =>
  outcome === 'succeeded'
    ? { state: outcome, result }
    : { state: outcome === 'uncertain' ? outcome : 'void' };

/** One execution's writes to the journal, in order. Closing waits for those that no caller does. */
export class JournalEntry {
  readonly #journal: Journal;
  readonly #owner: Owner;
  readonly #executionId: string;
  /** Whether the intent stands, once that is known. */
  #begun: Promise<boolean> | undefined;
  #finished: Promise<void> | undefined;

  constructor(journal: Journal, owner: Owner, executionId: string) {
    this.#journal = journal;
    this.#owner = owner;
    this.#executionId = executionId;
  }

  begin(intent: Intent): Promise<PriorEffect | undefined> {
    const beginning = this.#journal.begin(intent);
    // A write that failed may still have committed.
    this.#begun = beginning.then(
      (prior) => !prior,
      () => true,
    );
    return beginning;
  }

  /** Only the first outcome counts. `started` says that the intent is known to stand. */
  finish(outcome: ToolState, result: Json | undefined, started: boolean): Promise<void> | undefined {
    if (this.#finished || !this.#begun) return this.#finished;
    const write = (): Promise<void> => this.#journal.finish(this.#executionId, recordOf(outcome, result));
    this.#finished = started ? write() : this.#begun.then((stands) => (stands ? write() : undefined));
    new Errand('journal', this.#owner, this.#finished);
    return this.#finished;
  }

  addEvidence(outcome: ToolState, result: Json | undefined): void {
    new Errand(
      'journal',
      this.#owner,
      this.#journal.addEvidence(this.#executionId, recordOf(outcome, result)),
    );
  }
}
