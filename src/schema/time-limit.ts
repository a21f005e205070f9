import { createContext, Script, type Context } from 'node:vm';
import type { Json, JsonObject } from '../runtime/json.js';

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

/** Formats are regular expressions too, and `url` takes quadratic time. */
const runsPatterns = (schema: JsonObject): boolean =>
  'pattern' in schema || 'patternProperties' in schema || 'format' in schema;

/** The timeout starts a thread each time, so only schemas that need it have it. */
export const trialFor = (schemas: readonly JsonObject[]): Trial =>
  schemas.some(runsPatterns) ? timed : untimed;
