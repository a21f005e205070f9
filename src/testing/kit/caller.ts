/** The code under test, as its caller uses it. An async iterable or a `Response` that it gives is read to the end. */
export type Backend = (signal: AbortSignal) => unknown;

/** Calls the code under test, and reads its answer. */
export class Caller {
  outcome: 'pending' | 'returned' | 'threw' = 'pending';
  thrown: unknown;
  chunks = 0;
  readonly #aborter = new AbortController();
  #leaving = false;

  call(backend: Backend): void {
    this.#read(backend).then(
      () => (this.outcome = 'returned'),
      (thrown: unknown) => Object.assign(this, { outcome: 'threw', thrown }),
    );
  }

  abort(): void {
    this.#aborter.abort();
  }

  /** Breaks out of its loop, and aborts nothing. */
  leaveAtNextChunk(): void {
    this.#leaving = true;
  }

  async #read(backend: Backend): Promise<void> {
    const answer = await backend(this.#aborter.signal);
    const body = answer instanceof Response ? answer.body : answer;
    if (!(Symbol.asyncIterator in Object(body))) return;
    for await (const _ of body as AsyncIterable<unknown>) {
      this.chunks++;
      if (this.#leaving) break;
    }
  }
}
