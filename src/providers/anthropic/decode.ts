import { isCount, type ReplyBuilder } from '../../model/reply-builder.js';
import type { FinishReason } from '../../model/reply.js';
import { setField, type Json, type JsonObject } from '../../runtime/json.js';
import type { Decoder } from '../http/codec.js';
import { itemsOf, malformed, objectOf, textOf } from '../http/fields.js';
import { VendorFailure } from '../http/vendor-failure.js';
import { Block } from './block.js';
import { plainFrame } from './plain-frame.js';

const FINISH_REASONS = new Map<string, FinishReason>([
  ['end_turn', 'stop'],
  ['stop_sequence', 'stop'],
  ['tool_use', 'tool'],
  ['max_tokens', 'length'],
  ['model_context_window_exceeded', 'length'],
  ['refusal', 'blocked'],
]);

function stoppedShort(stopReason: Json | undefined): boolean {
  const reason = FINISH_REASONS.get(textOf(stopReason));
  return reason === 'length' || reason === 'blocked';
}

const countOf = (value: Json | undefined): number => (isCount(value) ? value : 0);

/** A buffered reply is read as a stream's `message_start`, which can hold a whole message too. */
export class AnthropicDecoder implements Decoder {
  readonly plainFrame = plainFrame;
  readonly #reply: ReplyBuilder;
  /** The open blocks by index. There can be several: llama.cpp closes them all at the end. */
  readonly #blocks = new Map<Json | undefined, Block>();
  readonly #usage: JsonObject = {};
  #last: Block | undefined;

  constructor(reply: ReplyBuilder) {
    this.#reply = reply;
  }

  whole(body: JsonObject): void {
    if (!Array.isArray(body.content)) throw malformed('has no content');
    this.#message(body);
    this.#reply.metadata = body;
  }

  frame(event: JsonObject): void {
    switch (event.type) {
      case 'content_block_delta':
        if (!this.#block(event.index).apply(objectOf(event.delta))) this.#keepUnknown(event);
        return;
      case 'content_block_start':
        this.#blocks.get(event.index)?.close(false);
        this.#blocks.set(event.index, (this.#last = new Block(this.#reply, objectOf(event.content_block))));
        return;
      case 'content_block_stop':
        this.#blocks.get(event.index)?.close(event.incomplete === true);
        this.#blocks.delete(event.index);
        return;
      case 'message_start':
        return this.#messageStart(objectOf(event.message));
      case 'message_delta':
        return this.#messageDelta(event);
      case 'message_stop':
        this.#reply.terminated = true;
        return;
      case 'ping':
        return;
      default:
        this.#keepUnknown(event);
    }
  }

  end(): void {
    for (const block of this.#blocks.values()) block.close(false);
  }

  #block(index: Json | undefined): Block {
    const block = this.#blocks.get(index);
    if (!block) throw malformed('has a delta for a block that is not open');
    return block;
  }

  #keepUnknown(event: JsonObject): void {
    this.#reply.add({ type: 'opaque', native: { protocol: 'anthropic', data: { event } } });
  }

  #messageStart(message: Readonly<JsonObject>): void {
    if (this.#reply.metadata) throw malformed('starts a second message');
    const { content: _content, ...envelope } = message;
    this.#reply.metadata = { ...envelope, usage: this.#usage };
    this.#message(message);
  }

  #message({ content, usage, stop_reason }: Readonly<JsonObject>): void {
    this.#count(usage);
    const blocks = itemsOf(content);
    for (const [at, fields] of blocks.entries()) {
      const block = new Block(this.#reply, objectOf(fields));
      // A call that was cut short still arrives as valid JSON, made of whatever had been written.
      block.close(
        block.open.part.type === 'tool_call' && at === blocks.length - 1 && stoppedShort(stop_reason),
      );
    }
    this.#finish(textOf(stop_reason));
  }

  #messageDelta({ type: _type, delta, usage, ...extras }: JsonObject): void {
    const changes = objectOf(delta);
    this.#reply.metadata = { ...this.#reply.metadata, ...extras, ...changes, usage: this.#usage };
    this.#count(usage);
    if (this.#last?.open.json === '' && stoppedShort(changes.stop_reason))
      this.#reply.cutOff(this.#last.open);
    this.#finish(textOf(changes.stop_reason));
  }

  #finish(reason: string): void {
    if (reason === 'schema_enforcement_failed') {
      throw new VendorFailure({ code: reason, message: "The model's output did not match its schema." });
    }
    if (reason) this.#reply.finish(FINISH_REASONS.get(reason) ?? 'unknown', reason);
  }

  /** Counts are running totals, and one that is null or absent keeps its earlier value. */
  #count(reported: Json | undefined): void {
    const usage = this.#usage;
    for (const [name, value] of Object.entries(objectOf(reported)))
      if (value !== null) setField(usage, name, value);
    const {
      input_tokens: uncached,
      cache_read_input_tokens: read,
      cache_creation_input_tokens: written,
    } = usage;
    this.#reply.reportUsage({
      inputTokens: isCount(uncached) ? uncached + countOf(read) + countOf(written) : undefined,
      outputTokens: usage.output_tokens,
      totalTokens: totalOfIterations(usage),
      cacheReadTokens: read,
      cacheWriteTokens: written,
      thinkingTokens: objectOf(usage.output_tokens_details).thinking_tokens,
    });
  }
}

const BILLED = ['input_tokens', 'cache_read_input_tokens', 'cache_creation_input_tokens', 'output_tokens'];
const billedIn = (usage: Readonly<JsonObject>): number =>
  BILLED.reduce((sum, name) => sum + countOf(usage[name]), 0);

/** Compaction and advisors are billed, but counted only in `iterations`. */
function totalOfIterations(usage: Readonly<JsonObject>): number | undefined {
  const total = itemsOf(usage.iterations).reduce<number>((sum, each) => sum + billedIn(objectOf(each)), 0);
  return total > billedIn(usage) ? total : undefined;
}
