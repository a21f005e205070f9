import type { CacheMark, ToolCall } from '../../model/messages.js';
import type { ModelRequest, RequestMedia, RequestToolResult } from '../../model/request.js';
import type { Json, JsonObject } from '../../runtime/json.js';
import type { Inline } from '../http/codec.js';
import { resultText } from '../http/encoding.js';

/* What Chat Completions and Responses spell alike in a request. */

export const IMAGE_TYPES = ['image/png', 'image/jpeg', 'image/webp', 'image/gif'];
export const AUDIO_TYPES = ['audio/wav', 'audio/mp3', 'audio/mpeg'];

/** Inline bytes have no name, and OpenAI refuses a file without one. */
export const PDF_FILENAME = 'document.pdf';

export const dataUrl = ({ mimeType, base64 }: RequestMedia, inline: Inline): string =>
  `data:${mimeType};base64,${inline(base64)}`;

/** Invalid arguments go back as none, since servers that parse the history refuse the whole request for them. */
export const argumentsText = (call: ToolCall): string =>
  call.arguments === undefined ? '{}' : JSON.stringify(call.arguments);

/** Neither protocol has an error flag, so the text has to say it. */
export const outputText = (result: RequestToolResult): string =>
  result.isError ? `Error: ${resultText(result)}` : resultText(result);

/** One of the vendor's own fields, as it will be once `providerOptions` are merged into the body. */
export const vendorField = (name: string, request: ModelRequest, defaults?: JsonObject): Json | undefined =>
  request.providerOptions?.[name] ?? defaults?.[name];

/** Gives a content block the cache mark of its part. */
export type Marker = (block: object, cache: CacheMark | undefined) => object;

const unmarked: Marker = (block) => block;
const marked: Marker = (block, cache) =>
  cache ? { ...block, prompt_cache_breakpoint: { mode: 'explicit' } } : block;

/** Only recent models know breakpoints, so marks are sent only if the host set `prompt_cache_options`. */
export const markerFor = (request: ModelRequest, defaults: JsonObject | undefined): Marker =>
  vendorField('prompt_cache_options', request, defaults) ? marked : unmarked;
