import { generator } from '../../content.js';

/** One answer as a protocol puts it on the wire, buffered and as server-sent events. */
export interface Reply {
  readonly buffered: string;
  readonly opening: readonly string[];
  readonly deltas: readonly string[];
  readonly closing: readonly string[];
}

export const inputTokens = 41;
export const createdAt = 1_798_880_000;

/** OpenAI and Gemini indent a buffered reply. */
export const indented = (data: object): string => JSON.stringify(data, null, 2);

export const dataEvent = (json: string): string => `data: ${json}\n\n`;

export const namedEvent = (type: string, json: string): string => `event: ${type}\n${dataEvent(json)}`;

const alphabet = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789';

/** Makes the random padding with which OpenAI rounds each delta up to 16 characters, to hide its length. */
export function obfuscator(): (delta: string) => string {
  const next = generator(5);
  return ({ length }) =>
    Array.from({ length: -length & 15 }, () => alphabet[next() % alphabet.length]).join('');
}

/** A call's arguments as a model writes them, about a token at a time. */
export const argumentDeltas = (json: string): string[] => json.match(/.{1,4}/gsu)!;
