import {
  anything,
  boolean,
  expecting,
  field,
  Invalid,
  isRecord,
  matching,
  oneOf,
  shape,
  string,
  type Check,
} from '../runtime/check.js';
import { json } from '../runtime/json.js';
import type { CacheMark, MediaKind, TextPart } from './messages.js';
import type { RequestMedia } from './request.js';

/** Every type that some protocol takes. Each codec narrows it to its own. */
const MIME_TYPES: Record<MediaKind, readonly string[]> = {
  image: 'png jpeg webp gif heic heif'.split(' ').map((name) => `image/${name}`),
  pdf: ['application/pdf'],
  audio: 'wav mp3 mpeg aiff aac ogg flac m4a opus webm'.split(' ').map((name) => `audio/${name}`),
  video: 'mp4 mpeg mpg mov quicktime avi x-flv webm wmv 3gpp'.split(' ').map((name) => `video/${name}`),
};

/** What browsers and `file` call some of them. */
const MIME_ALIASES = new Map([
  ['image/jpg', 'image/jpeg'],
  ['audio/x-wav', 'audio/wav'],
  ['audio/wave', 'audio/wav'],
  ['audio/x-m4a', 'audio/m4a'],
]);

const timedMark = shape({ ttl: matching(/^\d{1,4}[smh]$/, "a time such as '5m' or '1h'") });

export const cacheMark: Check<CacheMark> = (value) => (isRecord(value) ? timedMark(value) : boolean(value));

const asText = (text: string, cache: CacheMark | undefined): TextPart =>
  cache === undefined ? { type: 'text', text } : { type: 'text', text, cache };

const file = shape(
  {
    type: string,
    filename: matching(
      /^(?!.*\.\.)(?![. ]+$)[\p{L}\p{M}\p{N}_.,+@()[\] '’&#=!~-]{1,128}$/u,
      'a base name of at most 128 letters, digits and plain punctuation, not a path',
    ),
    text: string,
  },
  { language: matching(/^[\w+#.-]{1,32}$/, "a language's name, such as 'python'"), cache: cacheMark },
);

/** A file becomes a fenced block. The fence is longer than any in the text, so the text cannot close it. */
export const filePart: Check<TextPart> = (value) => {
  const { filename, text, language = '', cache } = file(value);
  let longest = 2;
  for (const [run] of text.matchAll(/`{3,}/g)) longest = Math.max(longest, run.length);
  const fence = '`'.repeat(longest + 1);
  return asText(`File: ${filename}\n${fence}${language}\n${text}\n${fence}`, cache);
};

const jsonValue = shape({ type: string, value: json }, { cache: cacheMark });

export const jsonPart: Check<TextPart> = (value) => {
  const part = jsonValue(value);
  return asText(JSON.stringify(part.value), part.cache);
};

const stored = shape({ base64: string });
const bytes = expecting<Uint8Array>(
  'the bytes themselves, as a Uint8Array or as { base64 }. URLs, paths and file ids are not followed',
  (value) => ArrayBuffer.isView(value),
);

function encode(data: unknown, maxMediaBytes: number): string {
  const given = isRecord(data) && 'base64' in data ? stored(data).base64 : bytes(data);
  const size = Buffer.byteLength(given, 'base64');
  if (size === 0) throw new Invalid('is empty');
  if (size > maxMediaBytes) {
    throw new Invalid(`is ${size} bytes, over maxMediaBytes (${maxMediaBytes})`, 'request_too_large');
  }
  if (typeof given !== 'string') return Buffer.from(given.buffer, given.byteOffset, size).toString('base64');
  // Codecs write this into the body as it stands, so it must hold nothing but base64.
  if (Buffer.from(given, 'base64').toString('base64') !== given) throw new Invalid('is not padded base64');
  return given;
}

export function mediaPart(type: MediaKind, maxMediaBytes: number): Check<RequestMedia> {
  const allowed = oneOf(...MIME_TYPES[type]);
  const mimeType: Check<string> = (value) => {
    const essence = string(value).split(';')[0]!.trim().toLowerCase();
    return allowed(MIME_ALIASES.get(essence) ?? essence);
  };
  const fields = shape({ type: string, data: anything, mimeType }, { cache: cacheMark });
  return (value) => {
    const part = fields(value);
    const base64 = field('data', () => encode(part.data, maxMediaBytes));
    return { type, mimeType: part.mimeType, base64, cache: part.cache };
  };
}
