import { isCount, type ReportedUsage } from '../../model/reply-builder.js';
import type { Json, JsonObject } from '../../runtime/json.js';
import { objectOf } from '../http/fields.js';

/** xAI counts reasoning beside the output, not inside it, which only the total gives away. */
function billedOutput(input: unknown, output: unknown, thinking: unknown, total: unknown): unknown {
  const outside =
    isCount(input) && isCount(output) && isCount(thinking) && total === input + output + thinking;
  return outside ? output + thinking : output;
}

/** Makes the reader of a protocol's `usage`. The two differ only in their words for input and output. */
export const usageReader =
  (input: string, output: string) =>
  (reported: Json | undefined): ReportedUsage => {
    const usage: Readonly<JsonObject> = objectOf(reported);
    const cache = objectOf(usage[`${input}_details`]);
    const thinkingTokens = objectOf(usage[`${output}_details`]).reasoning_tokens ?? usage.reasoning_tokens;
    return {
      inputTokens: usage[input],
      outputTokens: billedOutput(usage[input], usage[output], thinkingTokens, usage.total_tokens),
      cacheReadTokens:
        cache.cached_tokens ??
        usage.prompt_cache_hit_tokens ??
        usage.cached_tokens ??
        usage.num_cached_tokens,
      cacheWriteTokens: cache.cache_write_tokens,
      thinkingTokens,
    };
  };
