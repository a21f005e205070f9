import type { JsonObject } from '../../runtime/json.js';
import { INTEGER, TEXT, textIn } from '../http/plain-frames.js';

/** Anthropic pads its frames with spaces. */
const FRAME = new RegExp(
  String.raw`^\{"type":"content_block_delta","index":(${INTEGER}),"delta":\{"type":"(?:text_delta","text|(t)hinking_delta","thinking|(i)nput_json_delta","partial_json)":${TEXT}\} *\} *$`,
);

export function plainFrame(frame: string): JsonObject | undefined {
  const match = FRAME.exec(frame);
  if (!match) return undefined;
  const [, index, isThinking, isInput] = match;
  const text = textIn(match, 4);
  let delta: JsonObject = { type: 'text_delta', text };
  if (isThinking) delta = { type: 'thinking_delta', thinking: text };
  else if (isInput) delta = { type: 'input_json_delta', partial_json: text };
  return { type: 'content_block_delta', index: Number(index), delta };
}
