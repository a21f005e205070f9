import type { Json } from '../runtime/json.js';
import type { PartialJson } from '../schema/partial.js';

/** Turns deltas into snapshots. Those that arrive together give one, since the reader could not see the rest. */
export class PartialFeed {
  readonly #onSnapshot: (value: Json) => void;
  /** Unset once the output has ended. */
  #parser: PartialJson | undefined;
  #unread = '';

  constructor(parser: PartialJson, onSnapshot: (value: Json) => void) {
    this.#parser = parser;
    this.#onSnapshot = onSnapshot;
  }

  push(delta: string): void {
    if (this.#unread === '') void Promise.resolve().then(this.#flush);
    this.#unread += delta;
  }

  close(): void {
    this.#parser = undefined;
  }

  readonly #flush = (): void => {
    this.#parser?.push(this.#unread);
    this.#unread = '';
    const value = this.#parser?.snapshot();
    if (value !== undefined) this.#onSnapshot(value);
  };
}
