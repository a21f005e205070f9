import { listOf, mapOf, type Json, type JsonObject } from '../runtime/json.js';
import { isAnnotation, toRegExp } from './keywords.js';

/*
 * Generating a validator's code is most of what a new schema costs, and most tools that a host lists are never called.
 * So that can wait for the first value, but only if it cannot fail then. Beyond the meta-schema, Ajv refuses unknown
 * keywords, those that lack a partner (`if`, `minContains`) and bad patterns, and can run out of stack.
 */
const STANDS_ALONE = new Set(
  `type enum const format pattern $ref allOf anyOf oneOf not properties additionalProperties propertyNames required
   minProperties maxProperties items prefixItems minItems maxItems uniqueItems minLength maxLength
   minimum maximum exclusiveMinimum exclusiveMaximum multipleOf`.split(/\s+/),
);

/** Each schema, keyword and member can nest Ajv one level deeper. This many leave it about half of the stack. */
const MAX_SCHEMAS = 100;
const MAX_PARTS = 500;

function parses(pattern: Json): boolean {
  try {
    return !!toRegExp(pattern as string);
  } catch {
    return false;
  }
}

/** Whether Ajv is sure to compile a normal schema that passed its meta-schema, given every schema in it. */
export function isSureToCompile(schemas: readonly JsonObject[]): boolean {
  if (schemas.length > MAX_SCHEMAS) return false;
  let parts = 0;
  return schemas.every((schema) => {
    const { properties, pattern, allOf, anyOf, oneOf, prefixItems } = schema;
    const keywords = Object.keys(schema);
    const names = Object.keys(mapOf(properties));
    parts += keywords.length + names.length;
    for (const members of [allOf, anyOf, oneOf, prefixItems]) parts += listOf(members).length;
    return (
      parts <= MAX_PARTS &&
      keywords.every((keyword) => STANDS_ALONE.has(keyword) || isAnnotation(keyword)) &&
      // Ajv writes each name into a URI, which cannot hold half a surrogate pair.
      names.every((name) => name.isWellFormed()) &&
      (pattern === undefined || parses(pattern))
    );
  });
}
