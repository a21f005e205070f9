import { Invalid, isRecord, record } from '../runtime/check.js';
import { jsonObject, toJsonText, type Json, type JsonObject } from '../runtime/json.js';
import { byIdentity, subschemasOf } from './keywords.js';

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

/**
 * Refuses what TypeBox means and its JSON does not say. It hides a refinement in a field that no copy has. And the
 * type of `This` is the nearest object, but its `$ref` leads to the root, or to the nearest schema with an `$id`.
 */
function refuseHidden(schema: JsonObject, root: JsonObject, inInnerObject: boolean): void {
  if ('~refine' in schema)
    throw new Invalid(
      'uses Type.Refine, which JSON Schema cannot state. Use keywords, or zod',
      'unsupported',
    );
  if (schema['~kind'] === 'This' && inInnerObject)
    throw new Invalid('uses Type.This in an object that is not its root. Use Type.Cyclic', 'unsupported');
  const inner = schema !== root && !schema.$id && (inInnerObject || schema['~kind'] === 'Object');
  for (const subschema of subschemasOf(schema)) refuseHidden(subschema, root, inner);
}

const snapshots = new WeakMap<object, JsonObject>();

/** A frozen copy of a host's plain schema: the same one until the host changes it, so that work on it is cached. */
export function snapshotOf(value: unknown): JsonObject {
  const given = record(value);
  const known = snapshots.get(given);
  if (known && isUnchanged(given, known)) return known;
  const copy = freeze(jsonObject(given));
  refuseHidden(given as JsonObject, given as JsonObject, false);
  snapshots.set(given, copy).set(copy, copy);
  return copy;
}

/** The JSON of a schema that never changes. Writing out many tools anew would be most of a request's cost. */
export const schemaBytes = byIdentity((schema: JsonObject): Buffer => Buffer.from(toJsonText(schema)));

/** A copy for a body to hold. One frozen array makes `JSON.stringify` four times as slow for all of the body. */
export const thawed = byIdentity(
  (schema: JsonObject) => JSON.parse(schemaBytes(schema).toString()) as JsonObject,
);
