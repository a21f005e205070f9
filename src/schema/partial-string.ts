import type { StringBuilder } from '@streamparser/json/utils/bufferedString.js';

/** How many characters may be passed to one call as arguments. */
const MAX_WAITING = 256;

const utf8 = new TextDecoder('utf-8', { ignoreBOM: true });

/**
 * Gathers a string for the tokenizer. Its own builders take a U+FEFF for a byte order mark and drop it, and are
 * slow at short strings, which most of JSON's are.
 */
export class PartialString implements StringBuilder {
  /** It serves only the offsets of tokens, which nothing here reads. */
  readonly byteLength = 0;
  #text = '';
  #waiting: number[] = [];

  /** The tokenizer passes only ASCII this way. */
  appendChar(byte: number): void {
    this.appendCharCode(byte);
  }

  appendCharCode(code: number): void {
    if (this.#waiting.push(code) === MAX_WAITING) this.#flush();
  }

  /** The tokenizer passes only whole characters. */
  appendBuf(bytes: Uint8Array, start?: number, end?: number): void {
    this.#flush();
    this.#text += utf8.decode(bytes.subarray(start, end));
  }

  reset(): void {
    this.#flush();
    this.#text = '';
  }

  toString(): string {
    this.#flush();
    return this.#text;
  }

  #flush(): void {
    if (this.#waiting.length === 0) return;
    this.#text += String.fromCharCode(...this.#waiting);
    this.#waiting = [];
  }
}
