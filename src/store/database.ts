import { AiError, withThrown } from '../runtime/errors.js';
import { ignore } from '../runtime/isolate.js';
import type { SqlDialect, Driver, Session } from './driver.js';

/** Where an operation stands among this process's writes, which are grouped by topics. */
export interface Order {
  /** It starts when the writes that have begun on these topics have ended. */
  readonly after?: readonly string[];
  /** It is a write on these topics. */
  readonly writes?: readonly string[];
}

const FAILED = "The store's database failed. Its exception is in error.thrown.";

/** Gives each operation on a driver its deadline, its typed error, and its place after earlier writes. */
export class Database {
  readonly dialect: SqlDialect;
  readonly timeoutMs: number;
  readonly #driver: Driver;
  /** For each topic with writes in flight, the end of them all. */
  readonly #writing = new Map<string, Promise<void>>();

  constructor(driver: Driver, timeoutMs: number) {
    this.dialect = driver.dialect;
    this.timeoutMs = timeoutMs;
    this.#driver = driver;
  }

  run<T>({ after = [], writes = [] }: Order, work: (session: Session) => Promise<T>): Promise<T> {
    const earlier = after.map((topic) => this.written(topic));
    const operation = this.#withinDeadline(async (session) => {
      for (const writing of earlier) await writing;
      return work(session);
    });
    for (const topic of writes) this.#track(topic, operation.then(ignore, ignore));
    return operation;
  }

  /** Resolves when the writes that have begun on a topic have ended, however they end. */
  written(topic: string): Promise<void> | undefined {
    return this.#writing.get(topic);
  }

  #track(topic: string, write: Promise<void>): void {
    const all = this.#writing.get(topic)?.then(() => write) ?? write;
    this.#writing.set(topic, all);
    void all.then(() => this.#writing.get(topic) === all && this.#writing.delete(topic));
  }

  #withinDeadline<T>(work: (session: Session) => Promise<T>): Promise<T> {
    const aborter = new AbortController();
    return new Promise((resolve, reject) => {
      // A database takes real time, whatever clock a registry has.
      const timer = setTimeout(() => {
        const message = `The store's database did not answer within ${this.timeoutMs} ms. It is down, locked or overloaded.`;
        reject(new AiError('store_failed', message));
        aborter.abort();
      }, this.timeoutMs);
      work(this.#driver.session(aborter.signal)).then(
        (result) => {
          clearTimeout(timer);
          resolve(result);
        },
        (thrown: unknown) => {
          clearTimeout(timer);
          reject(
            thrown instanceof AiError ? thrown : withThrown(new AiError('store_failed', FAILED), thrown),
          );
        },
      );
    });
  }
}
