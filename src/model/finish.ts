import { AiError } from '../runtime/errors.js';
import type { ChatResult } from './reply.js';

const CUT_SHORT = {
  blocked: 'The provider refused or filtered the answer.',
  length: 'The answer was cut off at its token limit. Set maxTokens high enough for it.',
  unknown: 'The model stopped before its answer was complete. chatResult has the reason in rawFinishReason.',
};

/** Some servers never give a reason. One that we do not know, such as a paused turn, is another matter. */
export const gaveNoReason = ({ finishReason, rawFinishReason }: ChatResult): boolean =>
  finishReason === 'unknown' && !rawFinishReason;

/** The error for a reply that did not end as the model meant it to. */
export function uncleanStop({ finishReason }: ChatResult): AiError | undefined {
  if (finishReason === 'stop' || finishReason === 'tool') return undefined;
  return new AiError(finishReason === 'blocked' ? 'blocked' : 'truncated', CUT_SHORT[finishReason], {
    effect: 'known',
  });
}

export function requireCleanStop(result: ChatResult): void {
  const error = uncleanStop(result);
  if (error) throw error;
}
