import { Invalid, isRecord } from '../runtime/check.js';
import { listOf, mapOf, type Json, type JsonObject } from '../runtime/json.js';
import { everySchemaIn, namedSubschemasOf, subschemasOf } from './keywords.js';

/*
 * A schema can come from a server, and compiling it blocks the process. Ajv also recurses once for each level
 * and nests its code once for each member, so both must stay well within the stack.
 */
export const MAX_SCHEMAS = 5000;
const MAX_MEMBERS = 1000;
const MAX_LEVELS = 200;
const MAX_PATH_CHARACTERS = 2_000_000;
const MAX_REPEATED_CHARACTERS = 2_000_000;

export const tooLarge = (problem: string): Invalid =>
  new Invalid(`is too large: it has ${problem}`, 'request_too_large');

/** Ajv writes code for each of these names, as it does for a schema. */
const dependentsIn = ({ dependentRequired }: JsonObject): number =>
  dependentRequired ? Object.entries(mapOf(dependentRequired)).flat(2).length : 0;

/** The code of each check spells out the names that lead to it, so one long name can cost gigabytes. */
function pathCharacters(schema: Json, leading: number): number {
  if (!isRecord(schema)) return leading;
  let total = leading * (Object.keys(schema).length + dependentsIn(schema));
  for (const [name, held] of namedSubschemasOf(schema)) total += pathCharacters(held, leading + name.length);
  return total;
}

const COMBINING = ['allOf', 'anyOf', 'oneOf', 'not', 'if', 'then', 'else'];

/** The schemas directly inside a schema that judge the same value as it does. */
export const partsOf = (schema: JsonObject): Json[] => [
  ...COMBINING.flatMap((keyword) => schema[keyword] ?? []),
  ...Object.values(mapOf(schema.dependentSchemas)),
];

/** Each name counts for ten more characters, since it brings a statement with it. */
const lengthOf = (names: readonly Json[]): number =>
  names.reduce<number>((sum, name) => sum + (typeof name === 'string' ? name.length : 0) + 10, 0);

/**
 * Ajv repeats a whole list of `dependentRequired` for each name in it. It also lists a type's properties wherever
 * that type is combined with another, in case `unevaluatedProperties` asks.
 */
function repeatedCharacters(root: JsonObject, targetOf: (reference: string) => Json): number {
  const lengths = new Map<JsonObject, number>();
  const referredBy = ({ $ref }: JsonObject): Json[] => (typeof $ref === 'string' ? [targetOf($ref)] : []);

  function propertiesOf(schema: Json): number {
    if (!isRecord(schema)) return 0;
    const known = lengths.get(schema);
    if (known !== undefined) return known;
    lengths.set(schema, 0);
    let length = lengthOf(Object.keys(mapOf(schema.properties)));
    for (const part of [...referredBy(schema), ...listOf(schema.allOf)]) length += propertiesOf(part);
    lengths.set(schema, length);
    return length;
  }

  let total = 0;
  for (const schema of everySchemaIn(root)) {
    for (const [name, needs] of Object.entries(mapOf(schema.dependentRequired)))
      total += listOf(needs).length * lengthOf([name, ...listOf(needs)]);
    const parts = partsOf(schema);
    if (parts.length > 0 || schema.patternProperties)
      for (const part of [...referredBy(schema), ...parts]) total += propertiesOf(part);
  }
  return total;
}

/** Throws `Invalid` if a normal schema is too wide or too deep. `targetOf` follows its references. */
export function checkSize(root: JsonObject, targetOf: (reference: string) => Json): void {
  const heights = new Map<JsonObject, number>();
  let dependents = 0;

  function heightOf(schema: JsonObject, level: number): number {
    const known = heights.get(schema);
    if (level + (known ?? 1) > MAX_LEVELS)
      throw tooLarge(`over ${MAX_LEVELS} levels of schemas, counting each $ref as one`);
    if (known !== undefined) return known;
    // Recursion adds no levels.
    heights.set(schema, 0);

    const { $defs: _, $ref, ...own } = schema;
    const members = subschemasOf(own);
    dependents += dependentsIn(own);
    if (dependents > MAX_MEMBERS) throw tooLarge(`over ${MAX_MEMBERS} names in dependentRequired`);
    if (Math.max(members.length, Object.keys(mapOf(own.properties)).length) > MAX_MEMBERS)
      throw tooLarge(`over ${MAX_MEMBERS} properties or branches in one place`);
    const target = typeof $ref === 'string' ? targetOf($ref) : undefined;
    if (isRecord(target)) members.push(target);

    const height = 1 + Math.max(0, ...members.map((member) => heightOf(member, level + 1)));
    heights.set(schema, height);
    return height;
  }

  heightOf(root, 0);
  if (pathCharacters(root, 0) > MAX_PATH_CHARACTERS)
    throw tooLarge(`over ${MAX_PATH_CHARACTERS} characters in the names that lead to its keywords`);
  if (repeatedCharacters(root, targetOf) > MAX_REPEATED_CHARACTERS)
    throw tooLarge(
      `over ${MAX_REPEATED_CHARACTERS} characters in names that its branches or dependentRequired repeat`,
    );
}
