import { integer, shape, type Check } from '../runtime/check.js';
import type { JsonObject } from '../runtime/json.js';
import type { Ledger, Usage } from '../runtime/spending.js';
import type { AssistantMessage, AssistantPart, ToolCall } from './messages.js';

/** Why the model stopped. The vendor's own word is in `rawFinishReason`. */
export type FinishReason = 'stop' | 'length' | 'blocked' | 'tool' | 'unknown';

const count = integer(0);

export const usage: Check<Usage> = shape(
  {},
  {
    inputTokens: count,
    outputTokens: count,
    totalTokens: count,
    cacheReadTokens: count,
    cacheWriteTokens: count,
    thinkingTokens: count,
  },
);

/** A complete reply. */
export interface ChatResult {
  readonly text: string;
  readonly thinking: string;
  readonly toolCalls: ToolCall[];
  readonly message: AssistantMessage;
  readonly finishReason: FinishReason;
  readonly rawFinishReason: string | undefined;
  readonly usage: Usage;
  readonly providerRequestId: string | undefined;
  /** What the call spent, if it had a budget. */
  readonly ledger?: Ledger;
  /**
   * The vendor's own reply, or for a stream its envelope without the deltas. It can hold private text, so
   * it is not enumerable, and stays out of logs and JSON.
   */
  readonly providerMetadata: JsonObject | undefined;
}

/** A step of a reply in progress. `index` is the part's place in `result.message.content`. */
export type PartEvent =
  | { readonly type: 'part_start'; readonly index: number; readonly part: AssistantPart }
  | {
      readonly type: 'part_delta';
      readonly index: number;
      readonly kind: AssistantPart['type'];
      readonly delta: string;
    }
  | { readonly type: 'part_end'; readonly index: number; readonly part: AssistantPart }
  | { readonly type: 'usage'; readonly usage: Usage };

/** What `streamEvents` yields: parts and cumulative usage, then one `finish`. */
export type StreamEvent = PartEvent | { readonly type: 'finish'; readonly result: ChatResult };

const CONTENT_WITHOUT_DELTAS: ReadonlySet<string> = new Set(['tool_call', 'provider_tool', 'media']);

/** Whether a reader that has seen this event has seen output, after which nothing may be tried again. */
export const isContent = (event: PartEvent): boolean =>
  event.type === 'part_delta' || (event.type === 'part_start' && CONTENT_WITHOUT_DELTAS.has(event.part.type));
