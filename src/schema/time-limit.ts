import { createContext, Script, type Context } from 'node:vm';
import type { Json } from '../runtime/json.js';
import type { Issue } from '../runtime/errors.js';

/*
 * A schema can come from a server, and one of its patterns can backtrack for years on a short string. No test of a
 * pattern finds all such without refusing good ones. A script's timeout is Node's one way to stop a running match.
 */
const BASE_MS = 200;
const CHARS_PER_MS = 1024;
/** The time is the wall's, so a long collection or a throttled container can use up a try on a good value. */
const TRIES = 2;

/** Says that the check of a value was stopped. */
export class TooSlow extends Error {
  readonly issues: readonly Issue[] = [
    { path: '$', message: 'took too long to check against the schema. Use shorter strings and less nesting' },
  ];
}

/** Runs a check of a value, or throws `TooSlow`. The check may be broken off anywhere, and run again. */
export type Trial = <Result>(check: (value: Json) => Result, value: Json) => Result;

let stage: { readonly script: Script; readonly context: Context } | undefined;

export const untimed: Trial = (check, value) => check(value);

/** It starts a thread each time, at twice the cost of a tool's execution, so it is only for what may be slow. */
export function timed<Value extends Json, Result>(check: (value: Value) => Result, value: Value): Result {
  const { script, context } = (stage ??= { script: new Script('run()'), context: createContext() });
  // Within another check, that one's limit holds.
  if (context.run) return check(value);
  const timeout = BASE_MS + Math.floor(JSON.stringify(value).length / CHARS_PER_MS);
  for (let tries = 0; tries < TRIES; tries++) {
    context.run = () => check(value);
    try {
      return script.runInContext(context, { timeout }) as Result;
    } catch (thrown) {
      // A match keeps its choices on a stack, which some megabytes of text can fill.
      if (thrown instanceof RangeError) break;
      if ((thrown as NodeJS.ErrnoException).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw thrown;
    } finally {
      context.run = undefined;
    }
  }
  throw new TooSlow();
}
