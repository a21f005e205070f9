import type { AssistantPart, SpeechPart } from '../../model/messages.js';
import type { OpenPart, ReplyBuilder } from '../../model/reply-builder.js';
import type { FinishReason } from '../../model/reply.js';
import type { Json, JsonObject } from '../../runtime/json.js';
import type { Decoder } from '../http/codec.js';
import { itemsOf, malformed, objectOf, textOf } from '../http/fields.js';
import { VendorFailure } from '../http/vendor-failure.js';
import { usageReader } from '../openai/usage.js';
import { Prose } from './prose.js';
import { PROTOCOL } from './protocol.js';
import { ToolCalls } from './tool-calls.js';
import { plainFrame } from './plain-frame.js';

const FINISH_REASONS = new Map<string, FinishReason>([
  ['stop', 'stop'],
  ['eos', 'stop'],
  ['tool_calls', 'tool'],
  ['function_call', 'tool'],
  ['length', 'length'],
  ['model_length', 'length'],
  ['model_context_window_exceeded', 'length'],
  ['content_filter', 'blocked'],
  ['sensitive', 'blocked'],
]);

/** Finish reasons that mean failure, with the status of those that may pass. */
const FAILURES = new Map([
  ['error', null],
  ['network_error', 503],
  ['insufficient_system_resource', 503],
]);

const DATA_URL_HEAD = /^data:([^;,]+);base64,/;

const usageOf = usageReader('prompt_tokens', 'completion_tokens');

/** Reads Chat Completions by its shape, whoever sent it. A buffered reply is a stream of one chunk. */
export class ChatDecoder implements Decoder {
  readonly plainFrame = plainFrame;
  readonly #reply: ReplyBuilder;
  readonly #prose: Prose;
  #calls: ToolCalls | undefined;
  #speech: { open: OpenPart<SpeechPart>; sound: Buffer[] } | undefined;
  #refused = false;
  #buffered = false;
  #lastChunk: JsonObject | undefined;
  #usage: Json | undefined;

  constructor(reply: ReplyBuilder) {
    this.#reply = reply;
    this.#prose = new Prose(reply);
  }

  whole(body: JsonObject): void {
    const { message, finish_reason, error } = objectOf(itemsOf(body.choices)[0]);
    if (!message && !finish_reason && !error) throw malformed('has no choices with a message');
    this.#buffered = true;
    this.#reply.metadata = body;
    this.frame(body);
  }

  frame(chunk: JsonObject): void {
    const groq = objectOf(chunk.x_groq);
    const usage = chunk.usage ?? groq.usage;
    if (chunk.choices === undefined && !usage && !groq.error) return this.#opaque({ event: chunk });
    if (chunk.id !== undefined || !this.#lastChunk) this.#lastChunk = chunk;
    if (typeof chunk.request_id === 'string') this.#reply.providerRequestId ??= chunk.request_id;
    if (usage) this.#reply.reportUsage(usageOf((this.#usage = usage)));

    const choice = objectOf(itemsOf(chunk.choices)[0]);
    const error = choice.error ?? groq.error;
    if (error) throw new VendorFailure(error);
    this.#message(objectOf(this.#buffered ? choice.message : choice.delta));
    if (choice.finish_reason) this.#finish(textOf(choice.finish_reason));
  }

  end(): void {
    const reply = this.#reply;
    this.#prose.end();
    this.#calls?.end();
    if (this.#speech) this.#speech.open.part.base64 = Buffer.concat(this.#speech.sound).toString('base64');
    if (this.#refused) reply.finish('blocked', 'refusal');
    else if (this.#calls && !reply.finished) reply.finish('tool');
    if (this.#buffered || !this.#lastChunk) return;
    const { choices: _choices, ...envelope } = this.#lastChunk;
    reply.metadata = this.#usage ? { ...envelope, usage: this.#usage } : envelope;
  }

  #message(message: Readonly<JsonObject>): void {
    const prose = this.#prose;
    const field = message.reasoning_content ? 'reasoning_content' : 'reasoning';
    const thinking = textOf(message.reasoning_content || message.reasoning);
    prose.thinking(thinking, field);
    prose.details(itemsOf(message.reasoning_details), thinking !== '');

    const { content, refusal, extra_content } = message;
    if (Array.isArray(content)) for (const block of content) this.#block(objectOf(block), false);
    else prose.text(textOf(content));
    if (refusal) {
      this.#refused = true;
      prose.text(textOf(refusal));
    }
    prose.annotate(itemsOf(message.annotations));

    if (extra_content) this.#opaque({ extra_content });
    if (message.audio) this.#audio(objectOf(message.audio));
    if (message.images) for (const image of itemsOf(message.images)) this.#block(objectOf(image), false);
    if (message.executed_tools) for (const tool of itemsOf(message.executed_tools)) this.#ran(objectOf(tool));
    if (message.tool_calls) for (const call of itemsOf(message.tool_calls)) this.#call(objectOf(call));
    if (message.function_call) {
      const legacy = objectOf(message.function_call);
      if (legacy.name || legacy.arguments) this.#call({ function: legacy });
    }
  }

  /** Mistral nests blocks of text inside a block of thinking. */
  #block(block: Readonly<JsonObject>, inThinking: boolean): void {
    if (block.type === 'text') {
      if (inThinking) this.#prose.thinking(textOf(block.text), 'content');
      else this.#prose.text(textOf(block.text));
    } else if (block.type === 'thinking') {
      const { thinking } = block;
      if (Array.isArray(thinking)) for (const inner of thinking) this.#block(objectOf(inner), true);
      else this.#prose.thinking(textOf(thinking), 'content');
    } else {
      const url = block.type === 'image_url' ? textOf(objectOf(block.image_url).url) : '';
      const head = DATA_URL_HEAD.exec(url);
      if (head) this.#add({ type: 'media', mimeType: head[1]!, base64: url.slice(head[0].length) });
      else this.#opaque({ block });
    }
  }

  #call(fragment: Readonly<JsonObject>): void {
    if (!fragment.function && (fragment.custom || (fragment.type && fragment.type !== 'function'))) {
      return this.#opaque({ tool_call: fragment });
    }
    this.#prose.end();
    (this.#calls ??= new ToolCalls(this.#reply)).read(fragment, this.#buffered);
  }

  /** A tool that Groq ran itself. */
  #ran(tool: Readonly<JsonObject>): void {
    this.#add({ type: 'provider_tool', name: textOf(tool.type), native: { protocol: PROTOCOL, data: tool } });
  }

  #audio({ data, transcript }: Readonly<JsonObject>): void {
    if (!data && !transcript) return;
    this.#prose.end();
    this.#speech ??= { open: this.#reply.start({ type: 'speech', text: '', base64: '' }), sound: [] };
    // Each piece is padded on its own, so their base64 cannot simply be joined.
    this.#speech.sound.push(Buffer.from(textOf(data), 'base64'));
    this.#reply.append(this.#speech.open, textOf(transcript));
  }

  #finish(reason: string): void {
    const status = FAILURES.get(reason);
    if (status !== undefined) {
      throw new VendorFailure({ code: reason, status, message: 'The model stopped on a failure.' });
    }
    const known = FINISH_REASONS.get(reason) ?? 'unknown';
    if (known !== 'stop' && known !== 'tool') this.#calls?.interrupt();
    this.#reply.finish(known, reason);
  }

  #opaque(data: JsonObject): void {
    this.#add({ type: 'opaque', native: { protocol: PROTOCOL, data } });
  }

  #add(part: AssistantPart): void {
    this.#prose.end();
    this.#reply.add(part);
  }
}
