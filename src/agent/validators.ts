import { callbackFailed } from '../runtime/errors.js';
import type { OutputContext } from './context.js';
import { OutputRetry } from './output.js';

type OutputCallback = (output: unknown, context: OutputContext) => unknown;

/** A callback's answer, with an `OutputRetry` returned even if it was thrown. */
export async function answerOf(
  callback: OutputCallback,
  output: unknown,
  context: OutputContext,
): Promise<unknown> {
  try {
    return await callback(output, context);
  } catch (thrown) {
    if (thrown instanceof OutputRetry) return thrown;
    throw thrown;
  }
}

/** The output after each validator in turn, or the first `OutputRetry`. */
export async function validated(
  validators: readonly OutputCallback[],
  output: unknown,
  context: OutputContext,
): Promise<unknown> {
  let value = output;
  for (const validator of validators) {
    const answer = await answerOf(validator, value, context).catch((thrown: unknown) => {
      throw callbackFailed('A validator', thrown);
    });
    if (answer instanceof OutputRetry || context.signal.aborted) return answer;
    if (answer !== undefined) value = answer;
  }
  return value;
}
