import type { ReplyBuilder } from '../../model/reply-builder.js';
import type { FinishReason } from '../../model/reply.js';
import type { JsonObject } from '../../runtime/json.js';
import type { Decoder } from '../http/codec.js';
import { itemsOf, malformed, objectOf, textOf } from '../http/fields.js';

const FINISH_REASONS = new Map<string, FinishReason>([
  ['stop', 'stop'],
  ['length', 'length'],
  ['content_filter', 'blocked'],
]);

/** A buffered reply is read as a stream of one chunk. */
export class ChatDecoder implements Decoder {
  readonly #reply: ReplyBuilder;

  constructor(reply: ReplyBuilder) {
    this.#reply = reply;
  }

  whole(body: JsonObject): void {
    if (itemsOf(body.choices).length === 0) throw malformed('has no choices');
    this.frame(body);
    this.#reply.metadata = body;
  }

  frame(chunk: JsonObject): void {
    const choice = objectOf(itemsOf(chunk.choices)[0]);
    const text = textOf(objectOf(choice.delta ?? choice.message).content);
    if (text) this.#reply.write('text', text);
    const reason = textOf(choice.finish_reason);
    if (reason) this.#reply.finish(FINISH_REASONS.get(reason) ?? 'unknown', reason);
    if (!chunk.usage) return;
    const usage = objectOf(chunk.usage);
    this.#reply.reportUsage({ inputTokens: usage.prompt_tokens, outputTokens: usage.completion_tokens });
  }
}
