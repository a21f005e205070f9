import { isRecord } from '../../runtime/check.js';
import type { Json, JsonObject } from '../../runtime/json.js';

/*
 * Vendors want reasoning back in the blocks that it came in. A thinking part already has the text, so its
 * stored blocks hold only their lengths, and are filled in again for the next request.
 */

export const textField = (block: JsonObject): string =>
  block.type === 'reasoning.summary' ? 'summary' : 'text';

function textIn(block: Json): string {
  const text = isRecord(block) ? block[textField(block)] : undefined;
  return typeof text === 'string' ? text : '';
}

export const joinedText = (blocks: readonly Json[]): string =>
  blocks.reduce<string>((text, block) => text + textIn(block), '');

export const withLengths = (blocks: readonly Json[]): Json[] =>
  blocks.map((block) => {
    const { length } = textIn(block);
    return isRecord(block) && length > 0 ? { ...block, [textField(block)]: length } : block;
  });

/** Makes a function that fills in lists of blocks, each from where the one before it left off in `text`. */
export function blockFiller(text: string): (blocks: Json | undefined) => Json[] | undefined {
  let at = 0;
  const fill = (block: Json): Json => {
    if (!isRecord(block)) return block;
    const field = textField(block);
    const length = block[field];
    return typeof length === 'number' ? { ...block, [field]: text.slice(at, (at += length)) } : block;
  };
  return (blocks) => (Array.isArray(blocks) ? blocks.map(fill) : undefined);
}
