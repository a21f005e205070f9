import type { ReplyBuilder } from '../../model/reply-builder.js';
import type { FinishReason } from '../../model/reply.js';
import type { Json, JsonObject } from '../../runtime/json.js';
import { BadReply } from '../../transport/body.js';
import type { Decoder } from '../http/codec.js';
import { itemsOf, malformed, objectOf, textOf } from '../http/fields.js';
import { VendorFailure } from '../http/vendor-failure.js';
import { usageReader } from '../openai/usage.js';
import { opaque, OutputItem } from './output-item.js';
import { plainFrame } from './plain-frame.js';

/** By the reason that a response is incomplete, or else by its status. */
const FINISH_REASONS = new Map<string, FinishReason>([
  ['completed', 'stop'],
  ['max_output_tokens', 'length'],
  ['content_filter', 'blocked'],
]);

/** Events that say nothing that the finished item or response will not. */
const PROGRESS = new RegExp(
  [
    /^(keepalive|ping)$/,
    /^response\.(created|queued|in_progress|compaction\.compacting|output_text\.annotation\.added)$/,
    /^response\.(content_part|reasoning_summary_part)\.(added|done)$/,
    /^response\.(output_text|refusal|reasoning_text|reasoning_summary_text)\.done$/,
    /^response\.(\w+_call(_\w+)?|mcp_list_tools)\.\w+$/,
  ]
    .map(({ source }) => source)
    .join('|'),
);

const usageOf = usageReader('input_tokens', 'output_tokens');

/** Reads Responses. A buffered reply is a stream's last event, with no item seen before it. */
export class ResponsesDecoder implements Decoder {
  readonly plainFrame = plainFrame;
  readonly #reply: ReplyBuilder;
  readonly #items: OutputItem[] = [];
  /** By `output_index`, since some gateways change ids with every event, or by id, since llama.cpp has no index. */
  readonly #byKey = new Map<Json | undefined, OutputItem>();

  constructor(reply: ReplyBuilder) {
    this.#reply = reply;
  }

  whole(body: JsonObject): void {
    this.#reply.metadata = body;
    this.#conclude(body, textOf(body.status));
    if (!body.output) throw malformed('has no output');
  }

  frame(event: JsonObject): void {
    const type = textOf(event.type);
    switch (type) {
      case 'response.output_text.delta':
        return void this.#delta(event, 'message');
      case 'response.refusal.delta':
        return void (this.#delta(event, 'message').refused = true);
      case 'response.reasoning_text.delta':
      case 'response.reasoning_summary_text.delta':
        return void this.#delta(event, 'reasoning');
      case 'response.function_call_arguments.delta':
        return void this.#delta(event, 'function_call');
      case 'response.output_item.added':
      case 'response.output_item.done': {
        const item = objectOf(event.item);
        const key = event.output_index ?? item.id ?? item.call_id;
        if (type === 'response.output_item.added') return void this.#byKey.set(key, this.#start(item));
        return (this.#byKey.get(key) ?? this.#start(item)).finish(item);
      }
      case 'response.completed':
      case 'response.incomplete':
      case 'response.failed': {
        const response = objectOf(event.response);
        const { output: _output, ...envelope } = response;
        this.#reply.metadata = envelope;
        this.#conclude(response, textOf(response.status) || type.slice('response.'.length));
        return void (this.#reply.terminated = true);
      }
      default:
        if (!PROGRESS.test(type)) this.#reply.add(opaque({ event }));
    }
  }

  end(): void {
    // A gateway may add `[DONE]` to a stream that broke off.
    if (!this.#reply.finished)
      throw new BadReply('incomplete_stream', 'ended the stream before the response was complete. Try again');
    if (this.#items.some(({ open: { part } }) => part.type === 'tool_call' && part.name === ''))
      throw malformed('has a tool call with no name');
  }

  #start(item: Readonly<JsonObject>): OutputItem {
    const started = new OutputItem(this.#reply, item);
    this.#items.push(started);
    return started;
  }

  #delta(event: JsonObject, type: string): OutputItem {
    const key = event.output_index ?? event.item_id;
    let item = this.#byKey.get(key);
    // Text needs no announcement, but a call does, for its name.
    if (!item && type !== 'function_call') this.#byKey.set(key, (item = this.#start({ type })));
    if (item?.type !== type || item.complete) throw malformed('has a delta that belongs to no open item');
    this.#reply.append(item.open, textOf(event.delta));
    return item;
  }

  #conclude(response: Readonly<JsonObject>, status: string): void {
    const reply = this.#reply;
    reply.reportUsage(usageOf(response.usage));
    if (response.error || status === 'failed' || status === 'cancelled') {
      throw new VendorFailure(response.error ?? { code: status, message: 'The response did not complete.' });
    }
    this.#finishItems(itemsOf(response.output));
    const reason = textOf(objectOf(response.incomplete_details).reason) || status;
    if (this.#items.some((item) => item.refused)) reply.finish('blocked', 'refusal');
    else reply.finish(FINISH_REASONS.get(reason) ?? 'unknown', reason || undefined);
  }

  /** Neither ids nor places are stable from the events to the final output, so items pair up by type, in order. */
  #finishItems(output: readonly Json[]): void {
    const streamed = new Map<Json | undefined, OutputItem[]>();
    for (const item of this.#items.toReversed()) {
      if (!streamed.get(item.type)?.push(item)) streamed.set(item.type, [item]);
    }
    for (const each of output) {
      const item = objectOf(each);
      (streamed.get(item.type)?.pop() ?? this.#start(item)).finish(item);
    }
  }
}
