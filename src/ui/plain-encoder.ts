import { AiError } from '../runtime/errors.js';
import { outputOf, runOf, type AnyResult, type Progress } from './events.js';
import type { Encoder } from './relay.js';

const HEADERS = {
  'content-type': 'text/plain; charset=utf-8',
  'cache-control': 'no-cache, no-transform',
  'x-content-type-options': 'nosniff',
  'x-accel-buffering': 'no',
};

const ENDS_IN_HALF_A_PAIR = /[\uD800-\uDBFF]$/;

const inexpressible = (what: string): AiError =>
  new AiError('unsupported', `Plain text cannot show that ${what}. Use pipeChat or toChatResponse.`, {
    effect: 'known',
  });

/** Writes the answer's text, with a blank line between a run's steps. */
export class PlainEncoder implements Encoder {
  readonly headers = HEADERS;
  #text = '';
  #separator = '';
  #stepHasText = false;

  get size(): number {
    return this.#text.length;
  }

  add(event: Progress): void {
    if (typeof event === 'string') this.#append(event);
    else if (event.type === 'part_delta' && event.kind === 'text') this.#append(event.delta);
    else if (event.type === 'output_retry' && this.#stepHasText)
      throw inexpressible('an answer was withdrawn');
    else if (event.type === 'step_start' && this.#stepHasText) {
      this.#separator = '\n\n';
      this.#stepHasText = false;
    }
  }

  succeed(result: AnyResult): void {
    const status = runOf(result)?.status ?? 'completed';
    if (status !== 'completed') throw inexpressible(`a run is ${status}`);
    const output = outputOf(result);
    if (output && !this.#stepHasText) this.#append(JSON.stringify(output.value) ?? '');
  }

  fail(error: AiError): void {
    throw error;
  }

  take(): string {
    const text = this.#text;
    // Each half of a surrogate pair, written alone, would become U+FFFD.
    this.#text = ENDS_IN_HALF_A_PAIR.test(text.slice(-1)) ? text.slice(-1) : '';
    return text.slice(0, text.length - this.#text.length);
  }

  #append(text: string): void {
    this.#text += this.#separator + text;
    this.#separator = '';
    this.#stepHasText = true;
  }
}
