import { JSON_LIMITS, setField, type Json, type JsonLimits, type JsonObject } from '../runtime/json.js';
import { normalize } from './normalize.js';
import { readJson } from './partial-tokens.js';
import { PartialTree, type Frame } from './partial-tree.js';
import { wrapRoot } from './wrap-root.js';

export interface PartialJsonOptions {
  /** The JSON Schema, from before or after `wrapRoot`, and never a dialect's. */
  readonly schema: JsonObject;
  /** Whether the text is `{ "value": … }`, of which snapshots show the inside. */
  readonly wrapped?: boolean | undefined;
  /** Whether a null may stand for an absent optional property. */
  readonly dropNulls?: boolean | undefined;
  readonly limits?: JsonLimits | undefined;
}

/*
 * A snapshot copies every open array and object. A small copy is free, and a larger one waits until enough
 * text has come to pay for it, which keeps the total linear. Costs are in copied items.
 */
const FIELD_COST = 16;
const FREE_COST = 1024;
const COST_PER_CHAR = 4;

const copyCost = (frames: readonly Frame[]): number =>
  frames.reduce((cost, { value, size }) => cost + size * (Array.isArray(value) ? 1 : FIELD_COST), 0);

/** `slice` is quicker than `concat`, `toSpliced` or a spread. */
function appended(items: Json[], last: Json): Json[] {
  items.push(last);
  const copy = items.slice();
  items.pop();
  return copy;
}

function copyWith(child: Json | undefined, { value, step }: Frame): Json {
  if (Array.isArray(value)) return child === undefined ? value.slice() : appended(value, child);
  const fields = { ...value };
  if (child !== undefined) setField(fields, step as string, child);
  return fields;
}

/** Reads JSON as a model writes it, and shows what there is so far. It takes linear time in all. */
export class PartialJson {
  #reading: { readonly tree: PartialTree; readonly write: (delta: string) => void } | undefined;
  readonly #wrapped: boolean;
  #shownChanges = 0;
  #unspentChars = 0;

  constructor({ schema, wrapped = false, dropNulls = false, limits = JSON_LIMITS }: PartialJsonOptions) {
    const tree = new PartialTree(wrapped ? wrapRoot(schema).schema : normalize(schema), dropNulls, limits);
    this.#reading = { tree, write: readJson(tree) };
    this.#wrapped = wrapped;
  }

  /** Takes the next piece of text. It never throws: text that is malformed, past mending or too slow ends the snapshots. */
  push(delta: string): void {
    this.#unspentChars += delta.length;
    try {
      this.#reading?.write(delta);
    } catch {
      // The validation of the whole text says what was wrong.
      this.#reading = undefined;
    }
  }

  /**
   * A prefix of the final value, or `undefined` if there is nothing new and valid to show. While a large array
   * or object is open it declines some changes. Snapshots share what is finished, and are never
   * changed here: readers must not change them either.
   */
  snapshot(): Json | undefined {
    const tree = this.#reading?.tree;
    if (!tree || tree.changes === this.#shownChanges) return undefined;
    const affordable = Math.max(FREE_COST, this.#unspentChars * COST_PER_CHAR);
    if (copyCost(tree.frames) > affordable) return undefined;
    this.#shownChanges = tree.changes;
    this.#unspentChars = 0;
    const value = tree.frames.reduceRight<Json | undefined>(copyWith, tree.tip);
    return this.#wrapped ? (value as JsonObject).value : value;
  }
}
