import { AiProviderError } from '../runtime/errors.js';
import { checkReplies, checkReply } from './check-reply.js';

/** What a scripted server and a scripted provider both offer a test. */
export interface Scripted<Request, Reply> {
  /** The requests so far, in order of arrival. */
  readonly requests: readonly Request[];
  /** Adds replies to the end of the script. They are used before a script function is asked. */
  enqueue(...replies: (string | Reply)[]): void;
  /** Resolves when the request with this index, from 0, has arrived. Rejects if `close` comes first. */
  request(index: number): Promise<Request>;
}

/** Replies to use in order, or a function that answers each request. A string is short for `{ text }`. */
export type ScriptOf<Request, Reply> =
  | readonly (string | Reply)[]
  | ((request: Request) => string | Reply | Promise<string | Reply>);

/** A script's fault reaches its test as a request that no policy tries again. */
const refusal = (message: string): AiProviderError =>
  new AiProviderError('request_rejected', message, { status: 400 });

/** Records requests, and gives each its reply from a script. */
export class Playback<Request, Reply extends object> implements Scripted<Request, Reply> {
  readonly requests: Request[] = [];
  readonly #script: ScriptOf<Request, Reply>;
  readonly #queue: (string | Reply)[];
  readonly #waiters: (() => void)[] = [];
  #closed = false;

  constructor(script: ScriptOf<Request, Reply>) {
    this.#script = script;
    this.#queue = typeof script === 'function' ? [] : checkReplies(script);
  }

  readonly enqueue = (...replies: (string | Reply)[]): void =>
    void this.#queue.push(...checkReplies(replies));

  readonly request = async (index: number): Promise<Request> => {
    while (!this.requests[index]) {
      if (this.#closed) throw new Error(`The script was closed before request ${index} arrived.`);
      await new Promise<void>((wake) => this.#waiters.push(wake));
    }
    return this.requests[index];
  };

  async answer(request: Request): Promise<Reply | { text: string }> {
    const index = this.requests.push(request) - 1;
    this.#wakeWaiters();
    const script = this.#script;
    const reply = this.#queue.shift() ?? (typeof script === 'function' ? await script(request) : undefined);
    if (reply === undefined) throw refusal(`The script has no reply for request ${index}.`);
    try {
      return typeof reply === 'string' ? { text: reply } : checkReply(reply);
    } catch (thrown) {
      throw refusal((thrown as Error).message);
    }
  }

  close(): void {
    this.#closed = true;
    this.#wakeWaiters();
  }

  #wakeWaiters(): void {
    for (const wake of this.#waiters.splice(0)) wake();
  }
}
