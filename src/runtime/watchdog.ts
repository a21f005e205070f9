import { Timer, type Clock } from './clock.js';

/** Whoever a watchdog barks at. */
export interface Watched {
  onExpired(code: 'timeout' | 'idle_timeout'): void;
}

/** A deadline and a limit on silence, on one timer. A sign of life only notes the time. */
export class Watchdog {
  readonly #clock: Clock;
  readonly #timer: Timer;
  readonly #watched: Watched;
  readonly #deadlineAt: number;
  readonly #idleTimeoutMs: number;
  #idleAt = Infinity;
  /** When the timer fires. Minus infinity while it is not running, which nothing can bring forward. */
  #dueAt = -Infinity;

  constructor(clock: Clock, watched: Watched, deadlineAt: number, idleTimeoutMs = Infinity) {
    this.#clock = clock;
    this.#timer = new Timer(clock);
    this.#watched = watched;
    this.#deadlineAt = deadlineAt;
    this.#idleTimeoutMs = idleTimeoutMs;
  }

  get overdue(): boolean {
    return this.#clock.now() >= this.#deadlineAt;
  }

  start(): void {
    this.#dueAt = Math.min(this.#deadlineAt, this.#idleAt);
    this.#timer.set(this.#dueAt - this.#clock.now(), () => this.#check());
  }

  /** Silence is counted from now. */
  touch(): void {
    this.#idleAt = this.#clock.now() + this.#idleTimeoutMs;
    if (this.#idleAt < this.#dueAt) this.start();
  }

  /** Silence is not counted until the next `touch`. */
  excuse(): void {
    this.#idleAt = Infinity;
  }

  stop(): void {
    this.#dueAt = -Infinity;
    this.#timer.clear();
  }

  #check(): void {
    const now = this.#clock.now();
    if (now >= this.#deadlineAt) this.#watched.onExpired('timeout');
    else if (now >= this.#idleAt) this.#watched.onExpired('idle_timeout');
    else this.start();
  }
}
