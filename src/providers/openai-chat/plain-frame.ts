import type { JsonObject } from '../../runtime/json.js';
import { among, INTEGER, TEXT, textIn, WORD } from '../http/plain-frames.js';

const ENVELOPE = `"(?:id|object|created|model|provider|service_tier|system_fingerprint|obfuscation)":(?:${WORD}|${INTEGER}|null)|"usage":null`;
const CHOICE = '"index":0|"(?:logprobs|finish_reason|native_finish_reason|stop_reason|token_ids)":null';
const DELTA = '"role":"assistant"|"(?:reasoning_content|reasoning)":null';

const delta = String.raw`"delta":\{${among(DELTA, `"content":${TEXT}`)}\}`;
const choices = String.raw`"choices":\[\{${among(CHOICE, delta)}\}\]`;
const FRAME = new RegExp(String.raw`^\{${among(ENVELOPE, choices)}\}$`);

export function plainFrame(frame: string): JsonObject | undefined {
  const match = FRAME.exec(frame);
  return match ? { choices: [{ delta: { content: textIn(match, 1) } }] } : undefined;
}
