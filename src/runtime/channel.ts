import { ignore } from './isolate.js';

/** What a channel reads from. */
export interface Source {
  /** Called by the first `next`, so that a stream that nobody iterates holds nothing. It may throw. */
  start(): void;
  /** The reader has left. */
  cancel(): void;
  /** An error that cuts in ahead of what is buffered, such as the caller's abort. */
  interruption(): Error | undefined;
}

interface Reader<T> {
  readonly resolve: (result: IteratorResult<T, undefined>) => void;
  readonly reject: (error: unknown) => void;
}

const DONE = { done: true, value: undefined } as const;

/** About this many characters may wait for the reader before the writer is asked to pause. */
const HIGH_WATER = 65_536;
const WEIGHT_OF_AN_ITEM = 64;

/** A pushed stream read as an async iterator. An async generator would cost several promises an item. */
export class Channel<T> implements AsyncIterableIterator<T, undefined> {
  readonly #source: Source;
  readonly #readers: Reader<T>[] = [];
  #items: T[] = [];
  #nextItem = 0;
  #weight = 0;
  #latest: T | undefined;
  #state: 'new' | 'open' | 'ended' = 'new';
  #error: unknown;
  #onReady: (() => void) | undefined;

  constructor(source: Source) {
    this.#source = source;
  }

  /** Returns false when the writer should pause until `whenReady` calls back. */
  push(item: T, characters = 0): boolean {
    if (this.#state === 'ended') return true;
    if (this.#readers.length > 0) {
      this.#readers.shift()!.resolve({ done: false, value: item });
      return true;
    }
    this.#items.push(item);
    return (this.#weight += WEIGHT_OF_AN_ITEM + characters) < HIGH_WATER;
  }

  /** Pushes an item that makes the one before it needless, if that too came this way and is still unread. */
  pushLatest(item: T): void {
    if (this.#latest !== undefined && this.#items.at(-1) === this.#latest)
      this.#items[this.#items.length - 1] = item;
    else this.push(item);
    this.#latest = item;
  }

  /** Ends the stream with one last item. */
  finish(item: T): void {
    this.push(item);
    this.end();
  }

  whenReady(resume: () => void): void {
    this.#onReady = resume;
  }

  /** Ends the stream after what is buffered, with an error if one is given. */
  end(error?: unknown): void {
    if (this.#state === 'ended') return;
    this.#state = 'ended';
    this.#error = error;
    for (const { resolve, reject } of this.#readers.splice(0)) this.#ending().then(resolve, reject);
  }

  next(): Promise<IteratorResult<T, undefined>> {
    if (this.#state === 'new') this.#start();
    if (this.#items.length > 0) return this.#take();
    if (this.#state === 'ended') return this.#ending();
    return new Promise((resolve, reject) => this.#readers.push({ resolve, reject }));
  }

  return(): Promise<IteratorResult<T, undefined>> {
    this.#abandon();
    return Promise.resolve(DONE);
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  #start(): void {
    this.#state = 'open';
    try {
      this.#source.start();
    } catch (error) {
      this.end(error);
    }
  }

  #take(): Promise<IteratorResult<T, undefined>> {
    const interruption = this.#source.interruption();
    if (interruption) {
      this.#abandon();
      return Promise.reject(interruption);
    }
    const value = this.#items[this.#nextItem++]!;
    if (this.#nextItem === this.#items.length) {
      this.#empty();
      // Not at once: undici cannot resume one socket from inside the callback of another.
      if (this.#onReady) queueMicrotask(this.#onReady);
      this.#onReady = undefined;
    }
    return Promise.resolve({ done: false, value });
  }

  #ending(): Promise<IteratorResult<T, undefined>> {
    const error = this.#error;
    this.#error = undefined;
    return error === undefined ? Promise.resolve(DONE) : Promise.reject(error);
  }

  #abandon(): void {
    const wasOpen = this.#state === 'open';
    this.end();
    this.#error = undefined;
    this.#empty();
    if (wasOpen) this.#source.cancel();
  }

  #empty(): void {
    this.#items = [];
    this.#nextItem = this.#weight = 0;
  }
}

/** A stream that fails when it is read, as every other failure of a stream does. */
export function failedChannel<T>(error: unknown): Channel<T> {
  const channel = new Channel<T>({ start: ignore, cancel: ignore, interruption: () => undefined });
  channel.end(error);
  return channel;
}
