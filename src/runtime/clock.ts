/** The time source of a registry. XState's `SimulatedClock` is one. */
export interface Clock {
  /** Milliseconds since any fixed moment. */
  now(): number;
  setTimeout(callback: () => void, delayMs: number): unknown;
  clearTimeout(timer: never): void;
}

export const systemClock: Clock = {
  now: () => performance.now(),
  // Node keeps a list of timers for each duration, so whole milliseconds let equal deadlines share one.
  setTimeout: (callback, delayMs) => setTimeout(callback, Math.ceil(delayMs)),
  clearTimeout: (timer) => clearTimeout(timer),
};

/** The longest delay that Node's timers keep. A longer one would fire at once. */
export const MAX_DELAY_MS = 2 ** 31 - 1;

/** One timer that can be set again, and cleared whether or not it is running. */
export class Timer {
  readonly #clock: Clock;
  #running: unknown;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  set(delayMs: number, callback: () => void): void {
    this.clear();
    this.#running = this.#clock.setTimeout(callback, Math.min(Math.max(delayMs, 0), MAX_DELAY_MS));
  }

  clear(): void {
    if (this.#running !== undefined) this.#clock.clearTimeout(this.#running as never);
    this.#running = undefined;
  }
}
