import { Tokenizer, TokenType } from '@streamparser/json';
import type { Scalar } from './branch.js';
import { PartialString } from './partial-string.js';

/** Hears of a JSON text's values as they are written. It throws to end the reading. */
export interface JsonListener {
  open(type: 'array' | 'object'): void;
  key(name: string): void;
  /** All that has come so far of an unfinished string. */
  prefix(text: string): void;
  scalar(value: Scalar): void;
  close(): void;
}

/** The tokenizer reads an unfinished number again on every delta. */
const MAX_NUMBER_CHARS = 1024;

const HIGH_SURROGATE_AT_END = /[\ud800-\udbff]$/;
const SURROGATE = /[\ud800-\udfff]/;

class ExactTokenizer extends Tokenizer {
  constructor() {
    super({ emitPartialTokens: true });
    // No option sets it.
    this['bufferedString'] = new PartialString();
  }

  protected override parseNumber(text: string): number {
    if (text.length > MAX_NUMBER_CHARS) throw new RangeError('The number is too long.');
    return Number(text);
  }
}

/** Returns the function that takes a JSON text's deltas. It throws at the first that is malformed. */
export function readJson(listener: JsonListener): (delta: string) => void {
  const tokenizer = new ExactTokenizer();
  const closers: TokenType[] = [];
  let expected: 'value' | 'key' | 'colon' | 'comma' = 'value';
  let isEmpty = false;
  let held = '';

  tokenizer.onToken = ({ token, value, partial }) => {
    const closer = closers[closers.length - 1];
    const mayClose = isEmpty || expected === 'comma';
    if (!partial) isEmpty = false;

    if (token === closer && mayClose) {
      closers.pop();
      expected = 'comma';
      listener.close();
    } else if (expected === 'comma' && token === TokenType.COMMA && closer !== undefined) {
      expected = closer === TokenType.RIGHT_BRACE ? 'key' : 'value';
    } else if (expected === 'colon' && token === TokenType.COLON) {
      expected = 'value';
    } else if (expected === 'key' && token === TokenType.STRING) {
      if (partial) return;
      expected = 'colon';
      listener.key(value as string);
    } else if (expected === 'value' && (token === TokenType.LEFT_BRACE || token === TokenType.LEFT_BRACKET)) {
      const isObject = token === TokenType.LEFT_BRACE;
      closers.push(isObject ? TokenType.RIGHT_BRACE : TokenType.RIGHT_BRACKET);
      expected = isObject ? 'key' : 'value';
      isEmpty = true;
      listener.open(isObject ? 'object' : 'array');
    } else if (expected === 'value' && (token === TokenType.STRING || typeof value !== 'string')) {
      if (!partial) {
        expected = 'comma';
        listener.scalar(value as Scalar);
      } else if (token === TokenType.STRING) listener.prefix(value as string);
    } else throw new SyntaxError('The text is not JSON.');
  };

  return (delta) => {
    if (held || SURROGATE.test(delta)) {
      // The tokenizer works in UTF-8, which a lone surrogate survives only as an escape.
      const text = held + delta;
      held = HIGH_SURROGATE_AT_END.exec(text)?.[0] ?? '';
      delta = text
        .slice(0, text.length - held.length)
        .replaceAll(/\p{Surrogate}/gu, (lone) => JSON.stringify(lone).slice(1, -1));
    }
    // Given a string, it would allocate an `ArrayBuffer` for each delta. A small `Buffer` comes from a pool.
    tokenizer.write(Buffer.from(delta));
  };
}
