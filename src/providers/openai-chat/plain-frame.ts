import type { JsonObject } from '../../runtime/json.js';
import { among, INTEGER, TEXT, textIn, WORD } from '../http/plain-frames.js';

const ENVELOPE = `"(?:id|object|created|model|provider|service_tier|system_fingerprint|obfuscation)":(?:${WORD}|${INTEGER}|null)|"usage":null`;
const CHOICE = '"index":0|"(?:logprobs|finish_reason|native_finish_reason|stop_reason|token_ids)":null';
const DELTA = '"role":"assistant"|"(?:reasoning_content|reasoning)":null';
const ARGUMENTS = String.raw`"tool_calls":\[\{"index":(${INTEGER}),"function":\{"arguments":${TEXT}\}\}\]`;

const delta = String.raw`"delta":\{${among(DELTA, `(?:"content":${TEXT}|${ARGUMENTS})`)}\}`;
const choices = String.raw`"choices":\[\{${among(CHOICE, delta)}\}\]`;
const FRAME = new RegExp(String.raw`^\{${among(ENVELOPE, choices)}\}$`);

export function plainFrame(frame: string): JsonObject | undefined {
  const match = FRAME.exec(frame);
  if (!match) return undefined;
  const index = match[3];
  if (index === undefined) return { choices: [{ delta: { content: textIn(match, 1) } }] };
  const fragment = { index: Number(index), function: { arguments: textIn(match, 4) } };
  return { choices: [{ delta: { tool_calls: [fragment] } }] };
}
