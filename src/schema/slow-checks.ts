import { mapOf, type JsonObject } from '../runtime/json.js';
import { byIdentity, everySchemaIn, subschemasOf, toRegExp } from './keywords.js';
import { timed, untimed, type Trial } from './time-limit.js';

/** Formats are regular expressions too. These take linear time, as `url` does not. */
const QUICK_FORMAT = /^(date|time|date-time|uuid\d?|email|ipv4|int32|int64|float|double)$/;

/** An escape that is no backreference, or a class. */
const ONE_CHARACTER = /\\[^1-9k]|\[(?:\\.|[^\]\\])*\]/gs;

/** Whether a pattern plainly takes linear time: it is short, anchored, and has no choice but one repeat's length. */
function isQuick(pattern: string): boolean {
  if (pattern.length > 100 || !pattern.startsWith('^')) return false;
  const skeleton = pattern.replace(ONE_CHARACTER, 'x').replace(/x\{\d\d?\}/g, 'x');
  return !/[|\\]|\)[*+?{]|[*+?{].*[*+?{]/s.test(skeleton);
}

const mayBacktrack = ({ format, pattern, patternProperties }: JsonObject): boolean =>
  (typeof format === 'string' && !QUICK_FORMAT.test(format)) ||
  (typeof pattern === 'string' && !isQuick(pattern)) ||
  !Object.keys(mapOf(patternProperties)).every(isQuick);

const refers: (schema: JsonObject) => boolean = byIdentity(
  (schema) => '$ref' in schema || subschemasOf(schema).some(refers),
);

/** Whether two of its parts may follow references into one value, which doubles the work at each level of it. */
function mayFork(schema: JsonObject): boolean {
  const { $defs: _, $ref, properties, additionalProperties, prefixItems, items, ...others } = schema;
  // These four share a value's children out between them, so they count as one.
  const children = { properties, additionalProperties, prefixItems, items } as JsonObject;
  return [children, ...subschemasOf(others)].filter(refers).length + ($ref === undefined ? 0 : 1) > 1;
}

/** How to run the checks of a normal schema. */
export const trialFor = byIdentity((root: JsonObject): Trial => {
  const schemas = everySchemaIn(root);
  // Forks multiply only in what a reference can lead to.
  const reentered = schemas.some(({ $ref }) => $ref === '#')
    ? schemas
    : everySchemaIn({ $defs: root.$defs ?? {} });
  return schemas.some(mayBacktrack) || reentered.some(mayFork) ? timed : untimed;
});

/** The test of one pattern, which may throw `TooSlow`. */
export function matcherOf(pattern: string): (text: string) => boolean {
  const expression = toRegExp(pattern);
  const matches = (text: string): boolean => expression.test(text);
  return isQuick(pattern) ? matches : (text) => timed(matches, text);
}
