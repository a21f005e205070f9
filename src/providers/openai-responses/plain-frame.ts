import type { JsonObject } from '../../runtime/json.js';
import { among, INTEGER, TEXT, textIn, WORD } from '../http/plain-frames.js';

const OTHERS = String.raw`"(?:content_index|sequence_number)":${INTEGER}|"(?:item_id|obfuscation)":${WORD}|"logprobs":\[\]`;
const MORE = `(?:,(?:${OTHERS}))*`;
const TYPE = String.raw`"type":"response\.(?:output_text|(f)unction_call_arguments)\.delta"`;
const INDEX = `"output_index":(${INTEGER})`;
const DELTA = `"delta":${TEXT}`;

/** The index comes before the text or after it. */
const FRAME = new RegExp(
  String.raw`^\{${among(OTHERS, `${TYPE}${MORE}(?:,${INDEX}${MORE})?,${DELTA}(?:${MORE},${INDEX})?`)}\}$`,
);

export function plainFrame(frame: string): JsonObject | undefined {
  const match = FRAME.exec(frame);
  const index = match?.[5] ?? match?.[2];
  if (!match || index === undefined) return undefined;
  const type = match[1] ? 'response.function_call_arguments.delta' : 'response.output_text.delta';
  return { type, output_index: Number(index), delta: textIn(match, 3) };
}
