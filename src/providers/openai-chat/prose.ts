import type { TextPart, ThinkingPart } from '../../model/messages.js';
import type { OpenPart, ReplyBuilder } from '../../model/reply-builder.js';
import type { Json, JsonObject } from '../../runtime/json.js';
import { objectOf, textOf } from '../http/fields.js';
import { joinedText, textField, withLengths } from '../openai/reasoning-blocks.js';
import { PROTOCOL } from './protocol.js';

const JOINED_DETAILS: ReadonlySet<unknown> = new Set(['reasoning.text', 'reasoning.summary']);

/** Whether a piece of `reasoning_details` goes on with the block before it. A signature closes a block. */
const continues = (block: JsonObject, piece: JsonObject): boolean =>
  JOINED_DETAILS.has(piece.type) &&
  piece.type === block.type &&
  piece.index === block.index &&
  !block.signature;

/** The run of text or thinking that is being written, with what came beside it. */
export class Prose {
  readonly #reply: ReplyBuilder;
  #open: OpenPart<TextPart | ThinkingPart> | undefined;
  /** The field that the thinking came in, and so may go back in. */
  #field = '';
  #details: JsonObject[] | undefined;
  #annotations: Json[] | undefined;

  constructor(reply: ReplyBuilder) {
    this.#reply = reply;
  }

  text(delta: string): void {
    if (delta !== '') this.#reply.append(this.#run('text'), delta);
  }

  thinking(delta: string, field: string): void {
    if (delta === '') return;
    this.#reply.append(this.#run('thinking'), delta);
    this.#field = field;
  }

  /** Signed reasoning, as OpenRouter sends it. Its text is `repeated` if a plain field had it too. */
  details(pieces: readonly Json[], repeated: boolean): void {
    if (pieces.length === 0) return;
    if (!repeated) this.thinking(joinedText(pieces), 'reasoning_details');
    this.#run('thinking');
    const blocks = (this.#details ??= []);
    for (const each of pieces) {
      const piece = objectOf(each);
      const block = blocks.at(-1);
      if (block && continues(block, piece)) {
        const field = textField(piece);
        const text = textOf(block[field]) + textOf(piece[field]);
        blocks[blocks.length - 1] = { ...block, ...piece, [field]: text };
      } else blocks.push(piece);
    }
  }

  annotate(annotations: readonly Json[]): void {
    if (annotations.length === 0) return;
    this.#run('text');
    for (const annotation of annotations) (this.#annotations ??= []).push(annotation);
  }

  end(): void {
    const open = this.#open;
    if (!open) return;
    const data = this.#nativeData(open.part);
    if (data) open.part.native = { protocol: PROTOCOL, data };
    this.#reply.end(open);
    this.#open = this.#details = this.#annotations = undefined;
  }

  #run(type: 'text' | 'thinking'): OpenPart {
    if (this.#open?.part.type === type) return this.#open;
    this.end();
    return (this.#open = this.#reply.start({ type, text: '' }));
  }

  #nativeData({ type, text }: TextPart | ThinkingPart): JsonObject | undefined {
    if (type === 'text') return this.#annotations && { annotations: this.#annotations };
    const blocks = this.#details;
    if (!blocks) return { field: this.#field };
    return {
      field: 'reasoning_details',
      details: joinedText(blocks) === text ? withLengths(blocks) : blocks,
    };
  }
}
