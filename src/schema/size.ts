import { Invalid, isRecord } from '../runtime/check.js';
import { mapOf, type Json, type JsonObject } from '../runtime/json.js';
import { dependentsIn, pathCharacters, repeatedCharacters } from './code-size.js';
import { subschemasOf } from './keywords.js';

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
