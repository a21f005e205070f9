import type { Json } from '../runtime/json.js';
import type { PartialJson } from '../schema/partial.js';

/** Turns deltas into snapshots. Those that arrive together give one, since the reader could not see the rest. */
export class PartialFeed {
  readonly #onSnapshot: (value: Json) => void;
  /** Unset once the output has ended. */
  #parser: PartialJson | undefined;
  #due = false;

  constructor(parser: PartialJson, onSnapshot: (value: Json) => void) {
    this.#parser = parser;
    this.#onSnapshot = onSnapshot;
  }

  push(delta: string): void {
    this.#parser?.push(delta);
    if (this.#due) return;
    this.#due = true;
    void Promise.resolve().then(this.#flush);
  }

  close(): void {
    this.#parser = undefined;
  }

  readonly #flush = (): void => {
    this.#due = false;
    const value = this.#parser?.snapshot();
    if (value !== undefined) this.#onSnapshot(value);
  };
}
