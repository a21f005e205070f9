/*
 * Nearly every frame of a stream is one piece of text in a fixed envelope, and `JSON.parse` of those is the
 * largest cost of reading it. A codec spells that frame as a pattern, which checks it in a fifth of the time.
 * A pattern matches only valid JSON whose other fields mean nothing to the decoder, and leaves the rest alone.
 */

/** A longer frame is mostly text, for which a pattern saves nothing. */
export const MAX_PLAIN_FRAME = 2048;

const CHARACTER = String.raw`[^"\\\0-\x1f]`;
const ESCAPE = String.raw`\\(?:["\\/bfnrt]|u[\da-fA-F]{4})`;

export const INTEGER = String.raw`(?:0|[1-9]\d{0,14})`;

/** A string with no escapes. */
export const WORD = `"${CHARACTER}*"`;

/**
 * Any string, in two groups for `textIn`. V8 copies a substring of up to 12 characters, but makes a longer one
 * a view that would keep the whole chunk alive, so those are copied by `JSON.parse`.
 */
export const TEXT = `(?:"(${CHARACTER}{0,12})"|("${CHARACTER}*(?:${ESCAPE}${CHARACTER}*)*"))`;

export const textIn = (match: RegExpExecArray, group: number): string =>
  match[group] ?? (JSON.parse(match[group + 1]!) as string);

/** `member`, anywhere among any number of `others`. */
export const among = (others: string, member: string): string =>
  `(?:(?:${others}),)*${member}(?:,(?:${others}))*`;
