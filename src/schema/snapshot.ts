import { Invalid, isRecord, record } from '../runtime/check.js';
import { jsonObject, toJsonText, type Json, type JsonObject } from '../runtime/json.js';
import { byIdentity, everySchemaIn } from './keywords.js';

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

/** TypeBox hides a refinement in a field that no copy has, so it would go unchecked. */
function refuseRefinements(given: JsonObject): void {
  if (everySchemaIn(given).some((schema) => '~refine' in schema))
    throw new Invalid(
      'uses Type.Refine, which JSON Schema cannot state. Use keywords, or zod',
      'unsupported',
    );
}

const snapshots = new WeakMap<object, JsonObject>();

/** A frozen copy of a host's plain schema: the same one until the host changes it, so that work on it is cached. */
export function snapshotOf(value: unknown): JsonObject {
  const given = record(value);
  const known = snapshots.get(given);
  if (known && isUnchanged(given, known)) return known;
  const copy = freeze(jsonObject(given));
  refuseRefinements(given as JsonObject);
  snapshots.set(given, copy).set(copy, copy);
  return copy;
}

/** The JSON of a schema that never changes. Writing out many tools anew would be most of a request's cost. */
export const schemaBytes = byIdentity((schema: JsonObject): Buffer => Buffer.from(toJsonText(schema)));
