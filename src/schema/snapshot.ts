import { isRecord, record } from '../runtime/check.js';
import { jsonObject, type Json, type JsonObject } from '../runtime/json.js';
import { refuseHidden } from './typebox.js';

export function freeze<T extends Json>(value: T): T {
  if (typeof value === 'object' && value !== null) Object.values(value).forEach(freeze);
  return Object.freeze(value) as T;
}

function sameItems(given: readonly unknown[], copy: readonly Json[]): boolean {
  if (given.length !== copy.length) return false;
  for (let at = 0; at < copy.length; at++) if (!isUnchanged(given[at], copy[at])) return false;
  return true;
}

/** The order of fields counts too, since a model writes properties in the order that it reads them. */
function sameFields(given: Readonly<Record<string, unknown>>, copy: JsonObject): boolean {
  const names = Object.keys(copy);
  let at = 0;
  for (const name in given) {
    const value = given[name];
    if (value !== undefined && !(name === names[at++] && isUnchanged(value, copy[name]))) return false;
  }
  return at === names.length;
}

/** Whether a value still says what our copy of it does. */
export function isUnchanged(given: unknown, copy: Json | undefined): boolean {
  if (given === copy) return true;
  if (Array.isArray(copy)) return Array.isArray(given) && sameItems(given, copy);
  return isRecord(copy) && isRecord(given) && sameFields(given, copy);
}

const snapshots = new WeakMap<object, JsonObject>();

/** A frozen copy of a host's plain schema: the same one until the host changes it, so that work on it is cached. */
export function snapshotOf(value: unknown): JsonObject {
  const given = record(value);
  const known = snapshots.get(given);
  if (known && isUnchanged(given, known)) return known;
  const copy = freeze(jsonObject(given));
  refuseHidden(given as JsonObject);
  snapshots.set(given, copy).set(copy, copy);
  return copy;
}
