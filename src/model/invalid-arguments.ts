import type { Invalid } from '../runtime/check.js';
import { overflows, parseJson } from '../runtime/json.js';
import { repeatsKey } from '../schema/repeated-keys.js';
import type { Issue } from '../runtime/errors.js';

function faultIn(text: string): string {
  try {
    const parsed = parseJson(text);
    if (repeatsKey(text, parsed)) return 'has an object that repeats a key';
    if (overflows(parsed)) return 'has a number that is out of range';
    return "was cut off, or is over the provider's limits on JSON";
  } catch (thrown) {
    return (thrown as Invalid).message;
  }
}

/** What to tell a model of a call's `invalidArguments`. Its history shows them as `{}`, so it cannot see the fault. */
export const issuesOfInvalid = (text = ''): Issue[] => [{ path: '$', message: faultIn(text) }];
