import { Invalid, isRecord } from '../runtime/check.js';
import { mapOf, type Json, type JsonObject } from '../runtime/json.js';
import { dependentsIn, pathCharacters, repeatedCharacters } from './code-size.js';
import { referredBy } from './defs.js';
import { everySchemaIn, partsOf, subschemasOf } from './keywords.js';

/*
 * A schema can come from a server, and compiling it blocks the process. Ajv also recurses once for each level
 * and nests its code once for each member, so both must stay well within the stack.
 */
export const MAX_SCHEMAS = 5000;
const MAX_MEMBERS = 1000;
const MAX_LEVELS = 200;
const MAX_PATH_CHARACTERS = 2_000_000;
const MAX_REPEATED_CHARACTERS = 2_000_000;

/** Shared references let a few schemas stand for exponentially many checks of one value. */
const MAX_CHECKS = 50_000;

export const tooLarge = (problem: string): Invalid =>
  new Invalid(`is too large: it has ${problem}`, 'request_too_large');

function refuseWideOrDeep(root: JsonObject): void {
  const heights = new Map<JsonObject, number>();
  let dependents = 0;

  function heightOf(schema: JsonObject, level: number): number {
    const known = heights.get(schema);
    if (level + (known ?? 1) > MAX_LEVELS)
      throw tooLarge(`over ${MAX_LEVELS} levels of schemas, counting each $ref as one`);
    if (known !== undefined) return known;
    // Recursion adds no levels.
    heights.set(schema, 0);

    const { $defs: _, ...own } = schema;
    const members = subschemasOf(own);
    dependents += dependentsIn(own);
    if (dependents > MAX_MEMBERS) throw tooLarge(`over ${MAX_MEMBERS} names in dependentRequired`);
    if (Math.max(members.length, Object.keys(mapOf(own.properties)).length) > MAX_MEMBERS)
      throw tooLarge(`over ${MAX_MEMBERS} properties or branches in one place`);
    for (const target of referredBy(schema, root)) if (isRecord(target)) members.push(target);

    const height = 1 + Math.max(0, ...members.map((member) => heightOf(member, level + 1)));
    heights.set(schema, height);
    return height;
  }

  heightOf(root, 0);
}

/** A schema that leads back to itself without stepping into the value would be checked for ever. */
function refuseEndlessChecks(root: JsonObject): void {
  const counts = new Map<JsonObject, number>();
  function checksOf(schema: Json): number {
    if (!isRecord(schema)) return 0;
    const known = counts.get(schema);
    if (known === 0) throw new Invalid('has a $ref that leads only back to itself');
    if (known) return known;
    counts.set(schema, 0);
    const count = [...referredBy(schema, root), ...partsOf(schema)].reduce<number>(
      (sum, part) => sum + checksOf(part),
      1,
    );
    if (count > MAX_CHECKS) throw tooLarge(`over ${MAX_CHECKS} schemas that apply to one value`);
    counts.set(schema, count);
    return count;
  }
  const schemas = everySchemaIn(root);
  if (schemas.some((schema) => '$ref' in schema)) schemas.forEach(checksOf);
}

/** Throws `Invalid` if a normal schema would cost too much to compile or to check a value against. */
export function checkSize(root: JsonObject): void {
  refuseWideOrDeep(root);
  if (pathCharacters(root, 0) > MAX_PATH_CHARACTERS)
    throw tooLarge(`over ${MAX_PATH_CHARACTERS} characters in the names that lead to its keywords`);
  if (repeatedCharacters(root) > MAX_REPEATED_CHARACTERS)
    throw tooLarge(
      `over ${MAX_REPEATED_CHARACTERS} characters in names that its branches or dependentRequired repeat`,
    );
  refuseEndlessChecks(root);
}
