import type { AssistantPart } from '../../model/messages.js';
import type { OpenPart, ReplyBuilder } from '../../model/reply-builder.js';
import { isRecord } from '../../runtime/check.js';
import type { Json, JsonObject } from '../../runtime/json.js';
import { itemsOf, malformed, textOf } from '../http/fields.js';

/** The field that holds a block's readable text. */
const TEXT_FIELDS = new Map([
  ['text', 'text'],
  ['thinking', 'thinking'],
  ['compaction', 'content'],
]);

const PROVIDER_TOOL = /_tool_(?:use|result)$/;

function startPart(reply: ReplyBuilder, type: string, block: Readonly<JsonObject>): OpenPart {
  if (type === 'text' || type === 'thinking' || type === 'compaction') return reply.start({ type, text: '' });
  if (type === 'redacted_thinking') return reply.start({ type: 'thinking', text: '' });
  if (type === 'tool_use') {
    const name = textOf(block.name);
    if (!name) throw malformed('has a tool call with no name');
    return reply.startToolCall(textOf(block.id), name);
  }
  if (PROVIDER_TOOL.test(type)) {
    return reply.start({
      type: 'provider_tool',
      name: textOf(block.name) || type.replace(PROVIDER_TOOL, ''),
    });
  }
  if (!type) throw malformed('has a block with no type');
  return reply.start({ type: 'opaque', native: { protocol: 'anthropic', data: block } });
}

/** An empty input is how every streamed call opens, so it says nothing yet. */
function argumentsText(input: Json | undefined): string {
  if (typeof input === 'string') return input;
  return input == null || (isRecord(input) && Object.keys(input).length === 0) ? '' : JSON.stringify(input);
}

/** One content block on its way to being a part. A buffered block is one that gets no deltas. */
export class Block {
  readonly open: OpenPart;
  readonly #reply: ReplyBuilder;
  readonly #type: string;
  /** The block as it stands, less the text that its part holds. */
  readonly #fields: JsonObject;
  #citations: Json[] | undefined;

  constructor(reply: ReplyBuilder, block: Readonly<JsonObject>) {
    this.#reply = reply;
    this.#type = textOf(block.type);
    this.open = startPart(reply, this.#type, block);
    const textField = TEXT_FIELDS.get(this.#type);
    if (textField) {
      const { type: _type, [textField]: text, ...fields } = block;
      this.#fields = fields;
      reply.append(this.open, textOf(text));
    } else this.#fields = { ...block };
  }

  /** Applies a delta, or returns false if it is not one that this kind of block is known to take. */
  apply(delta: Readonly<JsonObject>): boolean {
    const type = this.#type;
    if (delta.type === 'text_delta' && type === 'text') this.#append(delta.text);
    else if (delta.type === 'thinking_delta' && type === 'thinking') this.#append(delta.thinking);
    else if (delta.type === 'input_json_delta' && !('text' in this.open.part))
      this.#append(delta.partial_json);
    else if (delta.type === 'signature_delta' && type === 'thinking')
      this.#fields.signature = textOf(delta.signature);
    else if (delta.type === 'citations_delta' && type === 'text' && delta.citation) {
      (this.#citations ??= []).push(delta.citation);
    } else if (delta.type === 'compaction_delta' && type === 'compaction') {
      this.#append(delta.content);
      if (delta.encrypted_content !== undefined) this.#fields.encrypted_content = delta.encrypted_content;
    } else return false;
    return true;
  }

  /** Ends the part. If the vendor broke the block off, it is not to be run, nor echoed as the vendor's own. */
  close(incomplete: boolean): void {
    const { open } = this;
    if (this.#type === 'tool_use' && open.json === '')
      this.#reply.append(open, argumentsText(this.#fields.input));
    const data = incomplete ? undefined : this.#nativeData(open.part);
    if (data) open.part.native = { protocol: 'anthropic', data };
    else if (open.part.type === 'opaque')
      open.part.native = { protocol: 'anthropic', data: { incomplete: this.#fields } };
    if (incomplete) this.#reply.cutOff(open);
    this.#reply.end(open);
  }

  #append(delta: Json | undefined): void {
    this.#reply.append(this.open, textOf(delta));
  }

  #nativeData({ type }: AssistantPart): JsonObject | undefined {
    const fields = this.#fields;
    if (type === 'text') {
      const citations = [...itemsOf(fields.citations), ...(this.#citations ?? [])];
      return citations.length > 0 ? { citations } : undefined;
    }
    if (type === 'tool_call') {
      const { type: _type, id: _id, name: _name, input: _input, ...extras } = fields;
      return Object.keys(extras).length > 0 ? extras : undefined;
    }
    if (this.open.json === '') return fields;
    const input = this.#reply.tryParse(this.open.json);
    return input === undefined ? undefined : { ...fields, input };
  }
}
