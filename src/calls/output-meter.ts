import type { Effect } from '../../machines/index.js';
import type { ChatResult, PartEvent } from '../model/reply.js';
import { AiError } from '../runtime/errors.js';

/** Counts the text that a model writes, in one reply or in several, against `maxOutputBytes`. */
export class OutputMeter {
  /** UTF-8 bytes so far. */
  bytes = 0;
  readonly #maxBytes: number;
  #inWholeReplies = 0;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  get isOver(): boolean {
    return this.bytes > this.#maxBytes;
  }

  countEvent(event: PartEvent): void {
    if (event.type === 'part_delta' && event.kind === 'text') this.bytes += Buffer.byteLength(event.delta);
  }

  /** A whole reply replaces the count of its events, which may have cut a character in two. */
  countReply({ text }: ChatResult): void {
    this.bytes = this.#inWholeReplies += Buffer.byteLength(text);
  }
}

export const outputTooLarge = (effect: Effect): AiError =>
  new AiError('output_too_large', "The model's output is over maxOutputBytes. Ask for less, or raise it.", {
    effect,
  });
