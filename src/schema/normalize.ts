import { Invalid } from '../runtime/check.js';
import type { Json, JsonObject } from '../runtime/json.js';
import { isObject, listOf, mapOf, mapSubschemas, typesOf } from './keywords.js';
import { referencesIn } from './references.js';

/** Spent once references are resolved, or notes for other tools that assert nothing. */
const DROPPED =
  /^(x-.*|\$(schema|id|anchor|defs)|definitions|discriminator|example|enumNames|markdownDescription)$/s;

/** Ajv would take `$async` as an order to return a promise, which reads as "valid". */
const REFUSED = ['$dynamicRef', '$recursiveRef', '$async'];

const DEFS = '#/$defs/';

/** What a reference in the normal schema `root` points to. */
export const resolve = (root: JsonObject, reference: string): Json =>
  reference === '#' ? root : (mapOf(root.$defs)[reference.slice(DEFS.length)] ?? false);

/** Respells draft-07 and OpenAPI keywords as those of 2020-12. */
function modernize({ additionalItems, dependencies, nullable, ...schema }: JsonObject): JsonObject {
  if (Array.isArray(schema.items)) {
    if (schema.items.length > 0) schema.prefixItems = schema.items;
    if (additionalItems === undefined) delete schema.items;
    else schema.items = additionalItems;
  }
  for (const [name, needs] of Object.entries(mapOf(dependencies))) {
    const keyword = Array.isArray(needs) ? 'dependentRequired' : 'dependentSchemas';
    schema[keyword] = { ...mapOf(schema[keyword]), [name]: needs };
  }
  const types = typesOf(schema);
  if (nullable === true && types && !types.includes('null')) schema.type = [...types, 'null'];
  return schema;
}

/** A schema that leads back to itself without stepping into the value would be checked for ever. */
function refuseLoops(root: JsonObject): void {
  const finished = new Map<JsonObject, boolean>();
  function visit(schema: Json | undefined): void {
    if (!isObject(schema) || finished.get(schema)) return;
    if (finished.has(schema)) throw new Invalid('has a $ref that leads only back to itself');
    finished.set(schema, false);
    if (typeof schema.$ref === 'string') visit(resolve(root, schema.$ref));
    for (const keyword of ['allOf', 'anyOf', 'oneOf']) listOf(schema[keyword]).forEach(visit);
    for (const keyword of ['not', 'if', 'then', 'else']) visit(schema[keyword]);
    Object.values(mapOf(schema.dependentSchemas)).forEach(visit);
    finished.set(schema, true);
  }
  [root, ...Object.values(mapOf(root.$defs))].forEach(visit);
}

function rewrite(root: JsonObject): JsonObject {
  const targetOf = referencesIn(root);
  const names = new Map<Json, string>();
  const taken = new Set(['', '__proto__']);

  function pointTo(target: Json, reference: string): string {
    if (target === root) return '#';
    let name = names.get(target);
    if (name === undefined) {
      name = (reference.split(/[/#]/).at(-1) ?? '').replaceAll(/[^\w.-]/g, '_');
      while (taken.has(name)) name += `_${names.size}`;
      taken.add(name);
      names.set(target, name);
    }
    return DEFS + name;
  }

  function copy(schema: JsonObject): JsonObject {
    const refused = REFUSED.find((keyword) => keyword in schema);
    if (refused) throw new Invalid(`uses ${refused}, which is not supported`, 'unsupported');
    const kept = Object.fromEntries(Object.entries(schema).filter(([keyword]) => !DROPPED.test(keyword)));
    if (typeof kept.$ref === 'string') kept.$ref = pointTo(targetOf(schema, kept.$ref), kept.$ref);
    return mapSubschemas(modernize(kept), copy);
  }

  const normal = copy(root);
  const $defs: JsonObject = {};
  // Copying one target may name more, and a Map's iterator reaches those too.
  for (const [target, name] of names) $defs[name] = isObject(target) ? copy(target) : target;
  if (names.size > 0) normal.$defs = $defs;
  refuseLoops(normal);
  return normal;
}

const normals = new WeakMap<JsonObject, JsonObject>();

/**
 * The one form that the rest of this folder reads: draft 2020-12, no ids or anchors, and every reference
 * either `#` or `#/$defs/name`. The schema must not change afterwards.
 */
export function normalize(schema: JsonObject): JsonObject {
  let normal = normals.get(schema);
  if (!normal) normals.set(schema, (normal = rewrite(schema))).set(normal, normal);
  return normal;
}
