import { Invalid, isRecord, within, type Check } from './check.js';

/** A value that survives `JSON.stringify` and `JSON.parse` unchanged. */
export type Json = null | boolean | number | string | Json[] | JsonObject;

/** A JSON object. */
export interface JsonObject {
  [key: string]: Json;
}

/** Bounds on JSON that we did not write. */
export interface JsonLimits {
  readonly maxJsonDepth: number;
  readonly maxJsonNodes: number;
}

export const JSON_LIMITS: JsonLimits = { maxJsonDepth: 64, maxJsonNodes: 1_000_000 };

/** The most that `maxJsonDepth` can be raised to. */
export const MAX_JSON_DEPTH = 1000;

const tooDeep = ({ maxJsonDepth }: JsonLimits): Invalid =>
  new Invalid(`is nested over ${maxJsonDepth} deep`, 'request_too_large');
const tooMany = ({ maxJsonNodes }: JsonLimits): Invalid =>
  new Invalid(`has over ${maxJsonNodes} values`, 'request_too_large');

/** Counts `character` in `text`, and stops once it has passed `most`. */
function count(text: string, character: string, most: number): number {
  let found = 0;
  for (let at = text.indexOf(character); at !== -1 && found <= most; at = text.indexOf(character, at + 1))
    found++;
  return found;
}

function closingQuote(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at !== -1; at = text.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (text[at - backslashes - 1] === '\\') backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return text.length;
}

/** Counts the values of a long text before parsing has spent any memory on them. */
function checkNodes(text: string, limits: JsonLimits): void {
  for (let at = 0, nodes = 1; at < text.length; at++) {
    const character = text[at];
    if (character === '"') at = closingQuote(text, at);
    else if (character === ',') nodes++;
    else if ((character === '{' || character === '[') && text[at + 1] !== '}' && text[at + 1] !== ']')
      nodes++;
    if (nodes > limits.maxJsonNodes) throw tooMany(limits);
  }
}

function nestsWithin(value: Json | undefined, depth: number): boolean {
  if (typeof value !== 'object' || value === null) return true;
  if (depth === 0) return false;
  if (Array.isArray(value)) return value.every((item) => nestsWithin(item, depth - 1));
  for (const name in value) if (!nestsWithin(value[name], depth - 1)) return false;
  return true;
}

/** Parses untrusted JSON, or throws `Invalid`. */
export function parseJson(text: string, limits: JsonLimits = JSON_LIMITS): Json {
  const { maxJsonDepth, maxJsonNodes } = limits;
  // Text cannot hold more values than it has characters, nor nest deeper than it has brackets.
  if (text.length > maxJsonNodes) checkNodes(text, limits);
  let value: Json;
  try {
    value = JSON.parse(text) as Json;
  } catch {
    // The parser's own message quotes the text.
    throw new Invalid('is not valid JSON');
  }
  const brackets = count(text, '{', maxJsonDepth) + count(text, '[', maxJsonDepth);
  if (brackets > maxJsonDepth && !nestsWithin(value, maxJsonDepth)) throw tooDeep(limits);
  return value;
}

/** Parses untrusted JSON, and gives `undefined` if it is malformed or past the limits. */
export function tryParseJson(text: string, limits?: JsonLimits): Json | undefined {
  try {
    return parseJson(text, limits);
  } catch {
    return undefined;
  }
}

/** Whether parsed JSON holds a number such as `1e999`, which parses as infinity and is written back as `null`. */
export function overflows(value: Json): boolean {
  if (typeof value === 'number') return !Number.isFinite(value);
  return typeof value === 'object' && value !== null && Object.values(value).some(overflows);
}

/** An array's items. Any other value has none. */
export const listOf = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : []);

/** An object's fields. Any other value has none. */
export const mapOf = (value: Json | undefined): JsonObject => (isRecord(value) ? value : {});

/** Sets a field whose name is untrusted: assigning to `__proto__` would change the prototype. */
export function setField<T>(target: Record<string, T>, name: string, value: T): void {
  if (name !== '__proto__') target[name] = value;
  else Object.defineProperty(target, name, { value, enumerable: true, writable: true, configurable: true });
}

/** Reads a field without running a getter. */
function dataField(holder: object, name: string | number): unknown {
  const field = Object.getOwnPropertyDescriptor(holder, name);
  if (field && !('value' in field)) throw new Invalid('must be plain JSON, not an accessor');
  return field?.value;
}

function isPlain(value: object): boolean {
  const prototype: unknown = Object.getPrototypeOf(value);
  // Not compared with Object.prototype, because a test runner's sandbox has one of its own.
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/**
 * Copies a host's value as plain JSON, or throws `Invalid`. A field that is `undefined` is dropped, and a
 * cycle is caught by the limit on depth.
 */
export function copyJson(
  root: unknown,
  limits: JsonLimits = JSON_LIMITS,
  spend?: (text: string) => void,
): Json {
  let nodes = 0;

  function copy(value: unknown, depth: number): Json {
    if (++nodes > limits.maxJsonNodes) throw tooMany(limits);
    if (typeof value === 'string') spend?.(value);
    if (value === null || typeof value === 'string' || typeof value === 'boolean') return value;
    if (typeof value === 'number' && Number.isFinite(value)) return value;
    if (typeof value !== 'object' || !(Array.isArray(value) || isPlain(value))) {
      throw new Invalid(
        'must be plain JSON: null, a boolean, a finite number, a string, an array or an object',
      );
    }
    if (depth >= limits.maxJsonDepth) throw tooDeep(limits);

    let step: string | number = 0;
    try {
      if (Array.isArray(value)) {
        const items: Json[] = [];
        for (step = 0; step < value.length; step++) items.push(copy(dataField(value, step), depth + 1));
        return items;
      }
      const fields: JsonObject = {};
      for (step of Object.keys(value)) {
        const field = dataField(value, step);
        if (field === undefined) continue;
        spend?.(step);
        setField(fields, step, copy(field, depth + 1));
      }
      return fields;
    } catch (thrown) {
      throw within(step, thrown);
    }
  }

  return copy(root, 0);
}

/** `copyJson`, with a bound on the bytes of the value's JSON text. */
export function boundedJson(value: unknown, maxBytes: number): Json {
  const tooLarge = (): Invalid => new Invalid(`is over ${maxBytes} bytes of JSON`, 'request_too_large');
  let characters = 0;
  // One long string in many places is small in memory, and must be caught before it is written out.
  const copy = copyJson(value, JSON_LIMITS, (text) => {
    if ((characters += text.length) > maxBytes) throw tooLarge();
  });
  if (Buffer.byteLength(JSON.stringify(copy)) > maxBytes) throw tooLarge();
  return copy;
}

export const json: Check<Json> = (value) => copyJson(value);

export const jsonObject: Check<JsonObject> = (value) => {
  if (!isRecord(value)) throw new Invalid('must be an object');
  return copyJson(value) as JsonObject;
};

/** An escaped backslash, or half a surrogate pair: `JSON.stringify` never escapes a whole one. */
const HALF_PAIR = /\\(?:\\|ud[89a-f][\da-f]{2})/g;

/**
 * JSON for a vendor. Half a pair, as `slice` leaves of an emoji, becomes U+FFFD, as it would in UTF-8. A strict
 * parser refuses the whole body for one, and so every later turn of that history too.
 */
export function toJsonText(value: unknown): string {
  const text = JSON.stringify(value);
  return text.includes('\\ud')
    ? text.replace(HALF_PAIR, (escape) => (escape === '\\\\' ? escape : '\ufffd'))
    : text;
}
