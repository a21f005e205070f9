import type { JsonObject } from '../../runtime/json.js';
import { among, INTEGER, TEXT, textIn, WORD } from '../http/plain-frames.js';

const type = 'response.output_text.delta';
const OTHERS = String.raw`"(?:content_index|sequence_number)":${INTEGER}|"(?:item_id|obfuscation)":${WORD}|"logprobs":\[\]`;
const MORE = `(?:,(?:${OTHERS}))*`;
const TYPE = String.raw`"type":"response\.output_text\.delta"`;
const INDEX = `"output_index":(${INTEGER})`;
const DELTA = `"delta":${TEXT}`;

/** The index comes before the text or after it. */
const FRAME = new RegExp(
  String.raw`^\{${among(OTHERS, `${TYPE}${MORE}(?:,${INDEX}${MORE})?,${DELTA}(?:${MORE},${INDEX})?`)}\}$`,
);

export function plainFrame(frame: string): JsonObject | undefined {
  const match = FRAME.exec(frame);
  const index = match?.[4] ?? match?.[1];
  return index === undefined ? undefined : { type, output_index: Number(index), delta: textIn(match!, 2) };
}
