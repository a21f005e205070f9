import type { ChatResult, PartEvent, StreamEvent } from '../model/reply.js';
import { Channel, type Source } from '../runtime/channel.js';
import type { AiError } from '../runtime/errors.js';
import { stopError } from '../runtime/task.js';
import { Submission } from './submission.js';

/* The four ways in which a provider's caller can take a reply. */

abstract class Buffered<T> extends Submission {
  protected resolve!: (value: T) => void;
  #reject!: (error: unknown) => void;

  run(): Promise<T> {
    return new Promise((resolve, reject) => {
      this.resolve = resolve;
      this.#reject = reject;
      this.start();
    });
  }

  protected onError(error: AiError): void {
    this.#reject(error);
  }
}

export class BufferedResult extends Buffered<ChatResult> {
  protected onResult(result: ChatResult): void {
    this.resolve(result);
  }
}

export class BufferedText extends Buffered<string> {
  protected onResult(result: ChatResult): void {
    const error = this.incompleteText(result);
    if (error) this.onError(error);
    else this.resolve(result.text);
  }
}

abstract class Streamed<T> extends Submission implements Source {
  readonly channel: Channel<T> = new Channel(this);
  #error: AiError | undefined;

  interruption(): AiError | undefined {
    if (!this.signal?.aborted) return undefined;
    // The reply may have arrived whole before the abort, with the reader still behind.
    if (this.#error?.code === 'cancelled') return this.#error;
    return stopError('cancelled', this.facts(this.#error?.effect ?? 'known'));
  }

  override whenReady(resume: () => void): void {
    this.channel.whenReady(resume);
  }

  protected onError(error: AiError): void {
    this.channel.end((this.#error = error));
  }
}

export class StreamedEvents extends Streamed<StreamEvent> {
  override event(event: PartEvent): boolean {
    return this.channel.push(event, event.type === 'part_delta' ? event.delta.length : 0);
  }

  protected onResult(result: ChatResult): void {
    this.channel.finish({ type: 'finish', result });
  }
}

export class StreamedText extends Streamed<string> {
  override event(event: PartEvent): boolean {
    return (
      event.type !== 'part_delta' ||
      event.kind !== 'text' ||
      this.channel.push(event.delta, event.delta.length)
    );
  }

  protected onResult(result: ChatResult): void {
    this.channel.end(this.incompleteText(result));
  }
}
