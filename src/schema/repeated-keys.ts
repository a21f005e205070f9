import type { Json } from '../runtime/json.js';

/** In valid JSON, each colon outside a string follows a key. */
function keysWritten(text: string): number {
  let keys = 0;
  for (let at = 0, inString = false; at < text.length; at++) {
    const character = text[at];
    if (character === '\\') at++;
    else if (character === '"') inString = !inString;
    else if (character === ':' && !inString) keys++;
  }
  return keys;
}

function keysKept(value: Json): number {
  if (typeof value !== 'object' || value === null) return 0;
  const inner = Array.isArray(value) ? value : Object.values(value);
  return inner.reduce<number>((keys, each) => keys + keysKept(each), inner === value ? 0 : inner.length);
}

/** Whether parsing `text` as `value` lost a field to a later one of the same name. */
export const repeatsKey = (text: string, value: Json): boolean => keysWritten(text) > keysKept(value);
