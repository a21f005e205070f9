import type { ToolCallPart } from '../../model/messages.js';
import type { OpenPart, ReplyBuilder } from '../../model/reply-builder.js';
import { isRecord } from '../../runtime/check.js';
import type { JsonObject } from '../../runtime/json.js';
import { malformed, objectOf, textOf } from '../http/fields.js';
import { PROTOCOL } from './protocol.js';

/** Tells when JSON text has closed its outer bracket, reading each character once. */
class Brackets {
  closed = false;
  #depth = 0;
  #inString = false;
  #escaped = false;

  read(text: string): void {
    for (let at = 0; at < text.length && !this.closed; at++) {
      const character = text[at];
      if (this.#escaped) this.#escaped = false;
      else if (character === '"') this.#inString = !this.#inString;
      else if (this.#inString) this.#escaped = character === '\\';
      else if (character === '{' || character === '[') this.#depth++;
      else if (character === '}' || character === ']') this.closed = --this.#depth === 0;
    }
  }
}

interface Call {
  /** The vendor's id, which may be empty or another call's too. */
  readonly id: string;
  readonly open: OpenPart<ToolCallPart>;
  readonly brackets: Brackets;
  /** Its name came again after its arguments: a mere repeat, unless more arguments follow. */
  namedAgain: boolean;
}

/** Whether a fragment that points at this call in fact starts another. */
function startsAnother(call: Call, id: string, name: string, json: string): boolean {
  const known = call.open.part.name;
  if (name && known && (name !== known || (id && call.id && id !== call.id))) return true;
  if (!call.brackets.closed) return false;
  call.namedAgain ||= name !== '';
  return call.namedAgain && json.trim() !== '';
}

/** Joins fragments into calls. Servers leave out the index or the id, reuse either, or repeat the name. */
export class ToolCalls {
  readonly #reply: ReplyBuilder;
  readonly #calls: Call[] = [];
  readonly #byIndex = new Map<number, Call>();
  readonly #byId = new Map<string, Call>();

  constructor(reply: ReplyBuilder) {
    this.#reply = reply;
  }

  /** An entry of a buffered reply is `whole`, and so a call of its own whatever it says. */
  read(fragment: Readonly<JsonObject>, whole: boolean): void {
    const { name: givenName, arguments: given } = objectOf(fragment.function);
    const id = textOf(fragment.id);
    const name = textOf(givenName);
    const json = isRecord(given) ? JSON.stringify(given) : textOf(given);
    const index = typeof fragment.index === 'number' ? fragment.index : undefined;

    let call = whole ? undefined : this.#find(index, id, name);
    if (!call || startsAnother(call, id, name, json)) {
      const open = this.#reply.startToolCall(id, name || (call?.open.part.name ?? ''));
      this.#calls.push((call = { id, open, brackets: new Brackets(), namedAgain: false }));
      if (id) this.#byId.set(id, call);
    }
    if (index !== undefined) this.#byIndex.set(index, call);

    const { part } = call.open;
    part.name ||= name;
    const { extra_content } = fragment;
    if (extra_content) part.native = { protocol: PROTOCOL, data: { extra_content } };
    if (!whole) call.brackets.read(json);
    this.#reply.append(call.open, json);
  }

  /** The reply stopped early, so a last call with no arguments may have lost them. */
  interrupt(): void {
    const last = this.#calls.at(-1);
    if (last?.open.json.trim() === '') this.#reply.cutOff(last.open);
  }

  end(): void {
    if (this.#calls.some(({ open }) => open.part.name === ''))
      throw malformed('has a tool call with no name');
  }

  #find(index: number | undefined, id: string, name: string): Call | undefined {
    const placed = index === undefined ? this.#calls.at(-1) : this.#byIndex.get(index);
    if (id === '' || placed?.id === id) return placed;
    // A name at a new index starts a call, even under an id that is taken.
    return !placed && name ? undefined : (this.#byId.get(id) ?? placed);
  }
}
