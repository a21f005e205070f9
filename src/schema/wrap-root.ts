import { isRecord } from '../runtime/check.js';
import { listOf, mapOf, type Json, type JsonObject } from '../runtime/json.js';
import { referredBy, resolve } from './defs.js';
import { byIdentity, everySchemaIn, isAnnotation, mapSubschemas, mapValues } from './keywords.js';
import { normalize, normalizeDerived } from './normalize.js';

/** A schema whose root is a plain object. If `wrapped`, the host's value is that object's `value`. */
export interface ObjectRooted {
  readonly schema: JsonObject;
  readonly wrapped: boolean;
}

/** Makes a schema of its own from one whose references are to the normal schema `root`. */
export function detach(schema: JsonObject, root: JsonObject): JsonObject {
  if (!everySchemaIn(schema).some((inner) => '$ref' in inner)) return normalizeDerived(schema);
  // No name in a normal schema has a space.
  const retarget = ({ $defs: _hoisted, ...inner }: JsonObject): JsonObject =>
    mapSubschemas(inner.$ref === '#' ? { ...inner, $ref: '#/$defs/the root' } : inner, retarget);
  const $defs = mapValues({ ...mapOf(root.$defs), 'the root': root }, (target) =>
    isRecord(target) ? retarget(target) : target,
  );
  return normalizeDerived({ ...retarget(schema), $defs });
}

/** Generators write a named or recursive type as a lone reference, and vendors look for a tool's type at its root. */
export function inlineRoot(root: JsonObject): JsonObject {
  const { $ref, ...beside } = root;
  const target = typeof $ref === 'string' && Object.keys(beside).every(isAnnotation) && resolve(root, $ref);
  return isRecord(target) ? inlineRoot(detach({ ...target, ...beside }, root)) : root;
}

function hasUnion(root: JsonObject): boolean {
  const parts = new Set<Json>([root]);
  for (const part of parts) {
    if (!isRecord(part)) continue;
    if ('anyOf' in part || 'oneOf' in part) return true;
    for (const inner of [...referredBy(part, root), ...listOf(part.allOf)]) parts.add(inner);
  }
  return false;
}

/** Vendors take only an object at the root, so a scalar, an array or a union becomes `{ value }`. */
export const wrapRoot = byIdentity((jsonSchema: JsonObject): ObjectRooted => {
  const root = normalize(jsonSchema);
  if (root.type === 'object' && !hasUnion(root)) return { schema: root, wrapped: false };
  const wrapper = {
    type: 'object',
    properties: { value: root },
    required: ['value'],
    additionalProperties: false,
  };
  return { schema: detach(wrapper, root), wrapped: true };
});
