import { createContext, Script, type Context } from 'node:vm';
import { mapOf, type Json, type JsonObject } from '../runtime/json.js';

/*
 * A schema can come from a server, and one of its patterns can backtrack for years on a short string. No test of a
 * pattern finds all such without refusing good ones. A script's timeout is Node's one way to stop a running match.
 */
const BASE_MS = 200;
const CHARS_PER_MS = 1024;

/** Whether a value passes, or `undefined` if that was not found out in time. */
export type Trial = (passes: (value: Json) => boolean, value: Json) => boolean | undefined;

let stage: { readonly script: Script; readonly context: Context } | undefined;

export const untimed: Trial = (passes, value) => passes(value);

const timed: Trial = (passes, value) => {
  const { script, context } = (stage ??= { script: new Script('run()'), context: createContext() });
  const timeout = BASE_MS + Math.floor(JSON.stringify(value).length / CHARS_PER_MS);
  context.run = () => passes(value);
  try {
    return script.runInContext(context, { timeout }) as boolean;
  } catch (thrown) {
    if ((thrown as NodeJS.ErrnoException).code === 'ERR_SCRIPT_EXECUTION_TIMEOUT') return undefined;
    throw thrown;
  } finally {
    context.run = undefined;
  }
};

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

const mayBeSlow = ({ format, pattern, patternProperties }: JsonObject): boolean =>
  (typeof format === 'string' && !QUICK_FORMAT.test(format)) ||
  (typeof pattern === 'string' && !isQuick(pattern)) ||
  !Object.keys(mapOf(patternProperties)).every(isQuick);

/** The timeout starts a thread each time, at twice the cost of a tool's execution, so most schemas go without. */
export const trialFor = (schemas: readonly JsonObject[]): Trial =>
  schemas.some(mayBeSlow) ? timed : untimed;
