import { isRecord } from '../runtime/check.js';
import { mapOf, setField, type Json, type JsonObject } from '../runtime/json.js';

/** Keywords whose value is a schema or a list of schemas. */
const HOLDS_SCHEMAS = new Set(
  `allOf anyOf oneOf not if then else items prefixItems additionalItems unevaluatedItems contains
   additionalProperties unevaluatedProperties propertyNames contentSchema`.split(/\s+/),
);

/** Keywords whose value maps names to schemas. */
const NAMES_SCHEMAS = new Set(
  'properties patternProperties dependentSchemas dependencies $defs definitions'.split(' '),
);

/** Keywords that tell about a value and assert nothing. */
export const isAnnotation = (keyword: string): boolean =>
  /^(title|description|default|examples|deprecated|readOnly|writeOnly|\$comment|\$defs)$/.test(keyword);

/** The types that a schema allows by its `type`, if it has one. */
export const typesOf = ({ type }: JsonObject): Json[] | undefined =>
  type === undefined || Array.isArray(type) ? type : [type];

export function mapValues(map: JsonObject, change: (value: Json, name: string) => Json): JsonObject {
  const changed: JsonObject = {};
  for (const name of Object.keys(map)) setField(changed, name, change(map[name]!, name));
  return changed;
}

/** Copies a schema, passing the schemas directly inside it through `change`. Data such as `const` is kept. */
export function mapSubschemas(schema: JsonObject, change: (subschema: JsonObject) => Json): JsonObject {
  const one = (value: Json): Json => (isRecord(value) ? change(value) : value);
  return mapValues(schema, (value, keyword) => {
    if (HOLDS_SCHEMAS.has(keyword)) return Array.isArray(value) ? value.map(one) : one(value);
    return NAMES_SCHEMAS.has(keyword) && isRecord(value) ? mapValues(value, one) : value;
  });
}

/** Visits the schemas directly inside a schema, booleans too, each with its name or an empty string. */
export function forEachSubschema(schema: JsonObject, visit: (subschema: Json, name: string) => void): void {
  for (const keyword of Object.keys(schema)) {
    const value = schema[keyword]!;
    if (HOLDS_SCHEMAS.has(keyword))
      for (const held of Array.isArray(value) ? value : [value]) visit(held, '');
    else if (NAMES_SCHEMAS.has(keyword) && isRecord(value))
      for (const name of Object.keys(value)) visit(value[name]!, name);
  }
}

/** The schemas directly inside a schema, other than booleans. */
export function subschemasOf(schema: JsonObject): JsonObject[] {
  const found: JsonObject[] = [];
  forEachSubschema(schema, (held) => {
    if (isRecord(held)) found.push(held);
  });
  return found;
}

const COMBINING = ['allOf', 'anyOf', 'oneOf', 'not', 'if', 'then', 'else'];

/** The schemas directly inside a schema that judge the same value as it does. */
export const partsOf = (schema: JsonObject): Json[] => [
  ...COMBINING.flatMap((keyword) => schema[keyword] ?? []),
  ...Object.values(mapOf(schema.dependentSchemas)),
];

/** A schema and all those inside it. */
export function everySchemaIn(root: JsonObject): JsonObject[] {
  const found: JsonObject[] = [];
  function visit(schema: JsonObject): void {
    found.push(schema);
    subschemasOf(schema).forEach(visit);
  }
  visit(root);
  return found;
}

/** Patterns are Unicode by the standard, but many in use have escapes such as `\_` that only parse without. */
export function toRegExp(pattern: string): RegExp {
  try {
    return new RegExp(pattern, 'u');
  } catch {
    return new RegExp(pattern);
  }
}

/** Text that is the same for two values exactly when JSON Schema calls them equal. */
export function canonical(value: Json): string {
  if (Array.isArray(value)) return `[${value.map(canonical).join()}]`;
  if (!isRecord(value)) return JSON.stringify(value);
  const fields = Object.entries(value).map(([name, field]) => `${JSON.stringify(name)}:${canonical(field)}`);
  return `{${fields.sort().join()}}`;
}

/** Remembers a pure function's result for as long as its argument lives. */
export function byIdentity<Key extends object, Result>(compute: (key: Key) => Result): (key: Key) => Result {
  const results = new WeakMap<Key, Result>();
  return (key) => results.getOrInsertComputed(key, compute);
}

/** A value's type as `type` names it. An integer is a `number`. */
export const jsonTypeOf = (value: Json): string =>
  value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value;
