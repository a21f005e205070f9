import { isRecord } from '../runtime/check.js';
import { listOf, mapOf, type Json, type JsonObject } from '../runtime/json.js';
import { referredBy } from './defs.js';
import { canonical, isAnnotation, mapValues, typesOf } from './keywords.js';

const asserts = (schema: JsonObject): boolean => !Object.keys(schema).every(isAnnotation);

const both = (first: Json | undefined, second: Json): Json =>
  first === undefined ? second : { allOf: [first, second] };

function commonTypes(first: Json[], second: Json[]): Json[] {
  const allows = (types: Json[], type: Json): boolean =>
    types.includes(type) || (type === 'integer' && types.includes('number'));
  return [...new Set([...first, ...second])].filter((type) => allows(first, type) && allows(second, type));
}

/** Where two settings of a keyword cannot be combined the first stays, which only loosens the schema. */
function combine(keyword: string, first: Json, second: Json): Json {
  if (keyword === 'type') return commonTypes([first].flat(), [second].flat());
  if (keyword === 'required') return [...new Set([...listOf(first), ...listOf(second)])];
  if (keyword === 'items') return both(first, second);
  if (keyword === 'enum') {
    const allowed = new Set(listOf(second).map(canonical));
    return listOf(first).filter((member) => allowed.has(canonical(member)));
  }
  if (keyword === 'properties') {
    const earlier = new Map(Object.entries(mapOf(first)));
    return {
      ...mapOf(first),
      ...mapValues(mapOf(second), (schema, name) => both(earlier.get(name), schema)),
    };
  }
  if (keyword === 'anyOf') return listOf(first).map((branch) => both(branch, { anyOf: second }));
  if (typeof first !== 'number' || typeof second !== 'number') return first;
  if (/^(min|exclusiveMin)/.test(keyword)) return Math.max(first, second);
  return /^(max|exclusiveMax)/.test(keyword) ? Math.min(first, second) : first;
}

function merge(first: JsonObject | false, second: JsonObject | false): JsonObject | false {
  if (!first || !second) return false;
  const merged = mapValues(second, (value, keyword) =>
    first[keyword] === undefined ? value : combine(keyword, first[keyword], value),
  );
  return { ...first, ...merged };
}

/** Folds intersections and the references in them into one schema, or `false` if nothing can match. */
function fold(schema: Json, root: JsonObject): JsonObject | false {
  if (!isRecord(schema)) return schema !== false && {};
  const { $ref: _ref, $defs: _defs, allOf, oneOf, const: constant, ...own } = schema;
  if (own.not === true || (isRecord(own.not) && !asserts(own.not))) return false;
  const parts = [...listOf(allOf), ...referredBy(schema, root)];
  if (oneOf !== undefined) parts.push({ anyOf: oneOf });
  if (constant !== undefined) parts.push({ enum: [constant] });
  return parts.map((part) => fold(part, root)).reduce(merge, own);
}

/**
 * Restates the top level of a schema within the normal schema `root` as one of: a reference, an `anyOf`, a
 * schema with neither (annotations may stand beside each), or `false`.
 */
export function flatten(schema: Json, root: JsonObject, keepsReference: boolean): JsonObject | false {
  if (isRecord(schema) && keepsReference) {
    const { $ref, allOf, ...beside } = schema;
    const [only, ...more] = [...listOf(allOf), ...($ref === undefined ? [] : [{ $ref }])];
    const isLone = isRecord(only) && more.length === 0 && Object.keys(only).join() === '$ref';
    if (isLone && !asserts(beside)) return { ...beside, ...only };
  }
  const folded = fold(schema, root);
  if (!folded || typesOf(folded)?.length === 0 || (folded.enum && listOf(folded.enum).length === 0))
    return false;
  const { anyOf, title, description, ...shared } = folded;
  if (anyOf === undefined || !asserts(shared)) return folded;
  return {
    ...(title !== undefined && { title }),
    ...(description !== undefined && { description }),
    anyOf: listOf(anyOf).map((branch) => both(shared, branch)),
  };
}
