import { Invalid, isRecord } from '../runtime/check.js';
import { mapOf, setField, type Json, type JsonObject } from '../runtime/json.js';
import { DEFS } from './defs.js';
import { mapSubschemas, typesOf } from './keywords.js';
import { referencesIn } from './references.js';
import { checkSize, MAX_SCHEMAS, tooLarge } from './size.js';

/** Spent once references are resolved, or notes for other tools that assert nothing. */
const DROPPED =
  /^(x-.*|\$(schema|id|anchor|defs)|definitions|discriminator|example|enumNames|markdownDescription)$/s;

/** Ajv would take `$async` as an order to return a promise, which reads as "valid". */
const REFUSED = ['$dynamicRef', '$recursiveRef', '$async'];

/** Draft-04 and OpenAPI 3.0 mark a bound as exclusive, where later drafts move it. */
function moveBound(schema: JsonObject, inclusive: string, exclusive: string): void {
  const mark = schema[exclusive];
  if (typeof mark !== 'boolean') return;
  delete schema[exclusive];
  if (!mark || schema[inclusive] === undefined) return;
  schema[exclusive] = schema[inclusive];
  delete schema[inclusive];
}

/** Respells draft-07 and OpenAPI keywords as those of 2020-12. */
function modernize({ additionalItems, dependencies, nullable, ...schema }: JsonObject): JsonObject {
  if (Array.isArray(schema.items)) {
    if (schema.items.length > 0) schema.prefixItems = schema.items;
    if (additionalItems === undefined) delete schema.items;
    else schema.items = additionalItems;
  }
  const needs = Object.entries(mapOf(dependencies));
  for (const keyword of ['dependentRequired', 'dependentSchemas']) {
    const own = needs.filter(([, need]) => Array.isArray(need) === (keyword === 'dependentRequired'));
    if (own.length > 0) schema[keyword] = { ...mapOf(schema[keyword]), ...Object.fromEntries(own) };
  }
  moveBound(schema, 'minimum', 'exclusiveMinimum');
  moveBound(schema, 'maximum', 'exclusiveMaximum');
  const types = typesOf(schema);
  if (nullable === true && types && !types.includes('null')) schema.type = [...types, 'null'];
  return schema;
}

function rewrite(root: JsonObject, maxSchemas: number): JsonObject {
  let targetOf: ReturnType<typeof referencesIn> | undefined;
  let schemas = 0;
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
    if (++schemas > maxSchemas) throw tooLarge(`over ${maxSchemas} schemas`);
    const refused = REFUSED.find((keyword) => keyword in schema);
    if (refused) throw new Invalid(`uses ${refused}, which is not supported`, 'unsupported');
    const kept: JsonObject = {};
    for (const keyword of Object.keys(schema))
      if (!DROPPED.test(keyword)) setField(kept, keyword, schema[keyword]!);
    if (typeof kept.$ref === 'string')
      kept.$ref = pointTo((targetOf ??= referencesIn(root))(schema, kept.$ref), kept.$ref);
    return mapSubschemas(modernize(kept), copy);
  }

  const normal = copy(root);
  const $defs: JsonObject = {};
  // Copying one target may name more, and a Map's iterator reaches those too.
  for (const [target, name] of names) $defs[name] = isRecord(target) ? copy(target) : target;
  if (names.size > 0) normal.$defs = $defs;
  return normal;
}

const normals = new WeakMap<JsonObject, JsonObject>();

/**
 * The one form that the rest of this folder reads: draft 2020-12, no ids or anchors, and every reference
 * either `#` or `#/$defs/name`. The schema must not change afterwards.
 */
export function normalize(schema: JsonObject): JsonObject {
  const known = normals.get(schema);
  if (known) return known;
  const normal = rewrite(schema, MAX_SCHEMAS);
  checkSize(normal);
  normals.set(schema, normal).set(normal, normal);
  return normal;
}

/** The same for a schema built from normal ones. They have been checked, and what we add is not held against them. */
export function normalizeDerived(schema: JsonObject): JsonObject {
  const normal = rewrite(schema, Infinity);
  normals.set(normal, normal);
  return normal;
}
