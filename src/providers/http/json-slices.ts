import { toJsonText } from '../../runtime/json.js';

const ITEMS_PER_SLICE = 16;

const isLong = (value: unknown): value is unknown[] =>
  Array.isArray(value) && value.length > 2 * ITEMS_PER_SLICE;

/**
 * A body's JSON, as strings to be joined. A long history as one string costs up to twice as much: V8 maps
 * fresh memory for it, and a single emoji doubles the width of all of it.
 */
export function jsonSlices(body: Readonly<Record<string, unknown>>): string[] {
  if (!Object.values(body).some(isLong)) return [toJsonText(body)];
  const slices: string[] = [];
  for (const [name, value] of Object.entries(body)) {
    if (value === undefined) continue;
    slices.push(`${slices.length === 0 ? '{' : ','}${toJsonText(name)}:`);
    if (isLong(value)) {
      for (let at = 0; at < value.length; at += ITEMS_PER_SLICE)
        slices.push(at === 0 ? '[' : ',', toJsonText(value.slice(at, at + ITEMS_PER_SLICE)).slice(1, -1));
      slices.push(']');
    } else slices.push(toJsonText(value));
  }
  return [...slices, '}'];
}
