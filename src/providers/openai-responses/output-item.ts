import type { AssistantPart, GeneratedMediaPart, ToolCallPart } from '../../model/messages.js';
import type { OpenPart, ReplyBuilder } from '../../model/reply-builder.js';
import type { Json, JsonObject } from '../../runtime/json.js';
import { itemsOf, malformed, objectOf, textOf } from '../http/fields.js';
import { joinedText, withLengths } from '../openai/reasoning-blocks.js';
import { PROTOCOL } from './protocol.js';

type Item = Readonly<JsonObject>;

const PROVIDER_TOOL = /^mcp_|_(call|output)$/;
const TEXT_OFFSETS = ['index', 'start_index', 'end_index'];

export const opaque = (data: JsonObject): AssistantPart => ({
  type: 'opaque',
  native: { protocol: PROTOCOL, data },
});

function emptyPart(type: string, item: Item): AssistantPart {
  if (type === 'message') return { type: 'text', text: '' };
  if (type === 'reasoning') return { type: 'thinking', text: '' };
  if (type === 'compaction') return { type: 'compaction', text: '' };
  if (type === 'image_generation_call') return { type: 'media', mimeType: 'image/png', base64: '' };
  return PROVIDER_TOOL.test(type) ? { type: 'provider_tool', name: type } : opaque({ item });
}

/** An annotation counts from the start of its block, and a message's blocks become one text. */
function shifted(annotation: Json, by: number): Json {
  const moved = { ...objectOf(annotation) };
  for (const name of TEXT_OFFSETS) if (typeof moved[name] === 'number') moved[name] += by;
  return moved;
}

/** One item of a response's output, and the part that it becomes. */
export class OutputItem {
  readonly type: string;
  readonly open: OpenPart;
  /** Whether it has been seen whole. */
  complete = false;
  refused = false;
  readonly #reply: ReplyBuilder;

  /** Opens the part. Its content comes as deltas, or with `finish`. */
  constructor(reply: ReplyBuilder, item: Item) {
    this.#reply = reply;
    this.type = textOf(item.type);
    this.open =
      this.type === 'function_call'
        ? reply.startToolCall(textOf(item.call_id), textOf(item.name))
        : reply.start(emptyPart(this.type, item));
  }

  /** Takes the whole item: whatever the deltas left out, and what the vendor needs back. */
  finish(item: Item): void {
    if (this.complete) return;
    if (item.type !== this.type) throw malformed('changes the type of an output item');
    this.complete = true;
    const data = this.#read(item);
    if (Object.keys(data).length > 0) this.open.part.native = { protocol: PROTOCOL, data };
    if (item.status === 'incomplete') this.#reply.cutOff(this.open);
    this.#reply.end(this.open);
  }

  #read(item: Item): JsonObject {
    const { part } = this.open;
    switch (part.type) {
      case 'text':
        return this.#message(item, part.text);
      case 'thinking':
        return this.#reasoning(item, part.text);
      case 'tool_call':
        return this.#call(item, part);
      case 'media':
        return this.#image(item, part);
      case 'opaque':
        return { item };
      default:
        return item;
    }
  }

  /** Adds the rest of `whole`, and says whether what was streamed is indeed its start. */
  #catchUp(streamed: string, whole: string): boolean {
    const agrees = whole.startsWith(streamed);
    if (agrees) this.#reply.append(this.open, whole.slice(streamed.length));
    return agrees;
  }

  #message({ type: _type, role: _role, content, ...fields }: Item, streamed: string): JsonObject {
    const annotations: Json[] = [];
    let text = '';
    for (const each of itemsOf(content)) {
      const block = objectOf(each);
      if (block.type === 'output_text') {
        for (const annotation of itemsOf(block.annotations))
          annotations.push(shifted(annotation, text.length));
        text += textOf(block.text);
      } else if (block.type === 'refusal') {
        this.refused = true;
        text += textOf(block.refusal);
      } else this.#reply.add(opaque({ block }));
    }
    this.#catchUp(streamed, text);
    return annotations.length > 0 ? { ...fields, annotations } : fields;
  }

  #reasoning({ type: _type, ...fields }: Item, streamed: string): JsonObject {
    const content = itemsOf(fields.content);
    const summary = itemsOf(fields.summary);
    if (!this.#catchUp(streamed, joinedText(content) + joinedText(summary))) return fields;
    return {
      ...fields,
      ...(fields.content && { content: withLengths(content) }),
      summary: withLengths(summary),
    };
  }

  #call(item: Item, part: ToolCallPart): JsonObject {
    const { type: _type, call_id: _id, name, arguments: given, ...fields } = item;
    part.name ||= textOf(name);
    const json = textOf(given);
    // Unlike text, arguments have not been acted on yet, so the finished item has the last word.
    if (json !== '' && !this.#catchUp(this.open.json, json)) this.open.json = json;
    return fields;
  }

  #image({ result, ...fields }: Item, part: GeneratedMediaPart): JsonObject {
    part.base64 = textOf(result);
    if (fields.output_format) part.mimeType = `image/${textOf(fields.output_format)}`;
    return fields;
  }
}
