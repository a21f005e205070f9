import { read } from '../runtime/check.js';
import { systemClock, Timer } from '../runtime/clock.js';
import { AiError, callbackFailed } from '../runtime/errors.js';
import { ignore } from '../runtime/isolate.js';
import { stopError } from '../runtime/task.js';
import {
  endingOf,
  isLast,
  resultOf,
  shortfallOf,
  type AnyResult,
  type Ending,
  type Progress,
  type RelayEvent,
  type RelaySource,
} from './events.js';
import { relaySource, type RelayOptions } from './options.js';

/** Turns events into the text of a response, and holds it until it is taken. */
export interface Encoder {
  readonly headers: Readonly<Record<string, string>>;
  readonly heartbeat?: { readonly text: string; readonly everyMs: number };
  /** About how many characters it holds. */
  readonly size: number;
  add(event: Progress): void;
  succeed(result: AnyResult): void;
  /** Throws the error if the format cannot express it. The connection is then broken. */
  fail(error: AiError): void;
  take(): string;
}

/** Where a response's text goes. */
export interface Outlet {
  /** Returns false to pause the relay until its `resume` is called. */
  write(text: string): boolean;
  end(text: string): void;
  break(error: AiError): void;
}

/** A write is made when nothing more is ready, or at this many characters. */
const BATCH = 16_384;
/** How long a stream that was given the signal has to end by itself, before it is left. */
const GRACE_MS = 5000;

const asAiError = (thrown: unknown, who: string): AiError =>
  thrown instanceof AiError ? thrown : callbackFailed(who, thrown);

/** Reads one stream into one response. */
export class Relay {
  readonly #source: RelaySource<RelayEvent>;
  readonly #encoder: Encoder;
  readonly #outlet: Outlet;
  readonly #options: RelayOptions;
  readonly #controller = new AbortController();
  readonly #heartbeat: Timer;
  readonly #grace: Timer;
  #iterator: AsyncIterator<RelayEvent> | undefined;
  #client: 'reading' | 'behind' | 'gone' | 'answered' = 'reading';
  #flushDue = false;
  /** A failure that is not the stream's, and comes before it. */
  #fault: AiError | undefined;
  #wake: () => void = ignore;
  /** Stops waiting for the stream. It is set only while the stream is being read. */
  #giveUp: ((error: AiError) => void) | undefined;
  #ending: Promise<Ending> | undefined;

  constructor(source: RelaySource<RelayEvent>, encoder: Encoder, outlet: Outlet, options: RelayOptions) {
    this.#source = source;
    this.#encoder = encoder;
    this.#outlet = outlet;
    this.#options = options;
    this.#heartbeat = new Timer(options.clock ?? systemClock);
    this.#grace = new Timer(options.clock ?? systemClock);
  }

  /** Starts the relay, unless it has started. It never rejects. */
  run(): Promise<Ending> {
    return (this.#ending ??= this.#run());
  }

  resume(): void {
    if (this.#client === 'behind') this.#client = 'reading';
    this.#wake();
  }

  disconnect(): void {
    if (this.#client === 'answered') return;
    this.#client = 'gone';
    this.#heartbeat.clear();
    this.#cancel();
  }

  async #run(): Promise<Ending> {
    const { signal, onEnd } = this.#options;
    let result: AnyResult | undefined;
    let error: AiError | undefined;
    if (signal?.aborted) this.#cancel();
    signal?.addEventListener('abort', this.#cancel);
    this.#flush();
    this.#keepAlive();
    try {
      result = await new Promise<AnyResult>((resolve, reject) => {
        this.#giveUp = reject;
        this.#read().then(resolve, reject);
      });
    } catch (thrown) {
      error = asAiError(thrown, 'The stream');
    }
    this.#giveUp = undefined;
    this.#grace.clear();
    signal?.removeEventListener('abort', this.#cancel);

    const disconnected = this.#client === 'gone';
    const ending = endingOf(
      { result, error: this.#fault ?? error ?? shortfallOf(result), disconnected },
      error,
    );
    try {
      await onEnd?.(ending);
    } catch (thrown) {
      this.#fault = asAiError(thrown, 'onEnd');
    }
    this.#heartbeat.clear();
    const failure = this.#fault ?? ending.error;
    return Object.assign(ending, { error: this.#close(result, failure) });
  }

  async #read(): Promise<AnyResult> {
    const source = this.#source;
    const { signal } = this.#controller;
    if (signal.aborted) throw stopError('cancelled');
    const stream = typeof source === 'function' ? await source(signal) : source;
    read(relaySource, stream, 'What the source gave', 'invalid_options');
    const iterator = (this.#iterator = stream[Symbol.asyncIterator]());
    let text: string | undefined = '';
    // Once the relay has given up, nobody waits for what this returns.
    while (this.#giveUp) {
      const { done, value: event } = (await iterator.next()) as IteratorResult<RelayEvent, undefined>;
      if (done) {
        if (text !== undefined) return text;
        break;
      }
      if (typeof event === 'string') text = (text ?? '') + event;
      else if (!isLast(event)) text = undefined;
      else {
        this.#leave();
        return resultOf(event);
      }
      if (this.#client === 'gone' || this.#fault) continue;
      this.#add(event);
      if (this.#client === 'behind' && !signal.aborted)
        await new Promise<void>((wake) => (this.#wake = wake));
    }
    this.#leave();
    throw new AiError('incomplete_stream', 'The stream ended before its last event.', { effect: 'unknown' });
  }

  #add(event: Progress): void {
    try {
      this.#encoder.add(event);
    } catch (thrown) {
      this.#fault = asAiError(thrown, 'Writing an event as JSON');
      return this.#cancel();
    }
    if (this.#encoder.size >= BATCH) this.#flush();
    else if (!this.#flushDue) {
      this.#flushDue = true;
      // Asked for from a promise's callback, this comes after every event that is ready.
      process.nextTick(this.#flush);
    }
  }

  readonly #flush = (): void => {
    this.#flushDue = false;
    if (this.#client === 'reading' || this.#client === 'behind') this.#write(this.#encoder.take());
  };

  #write(text: string): void {
    if (text && !this.#outlet.write(text)) this.#client = 'behind';
  }

  #keepAlive(): void {
    const { heartbeat } = this.#encoder;
    if (!heartbeat || this.#client === 'gone') return;
    this.#heartbeat.set(heartbeat.everyMs, () => {
      if (this.#client === 'reading') this.#write(heartbeat.text);
      this.#keepAlive();
    });
  }

  readonly #cancel = (): void => {
    const reading = this.#giveUp && !this.#controller.signal.aborted;
    this.#controller.abort();
    this.#wake();
    if (!reading) return;
    const giveUp = (): void => {
      this.#giveUp?.(stopError('cancelled', { effect: 'unknown' }));
      this.#leave();
    };
    if (typeof this.#source === 'function') this.#grace.set(GRACE_MS, giveUp);
    else giveUp();
  };

  #leave(): void {
    Promise.resolve(this.#iterator?.return?.()).catch(ignore);
  }

  /** Ends the response, and returns the error that it ended with. */
  #close(result: AnyResult | undefined, error: AiError | undefined): AiError | undefined {
    if (this.#client === 'gone') return error;
    try {
      if (error) this.#encoder.fail(error);
      else this.#encoder.succeed(result!);
    } catch (thrown) {
      if (!error) return this.#close(result, asAiError(thrown, 'Writing the output as JSON'));
      this.#client = 'answered';
      this.#outlet.break(error);
      return error;
    }
    this.#client = 'answered';
    this.#outlet.end(this.#encoder.take());
    return error;
  }
}
