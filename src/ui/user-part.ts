import { filePart, mediaPart } from '../model/content.js';
import type { FilePart, MediaKind, MediaPart, TextPart } from '../model/messages.js';
import { field, Invalid, record, string, type Check } from '../runtime/check.js';
import { strictUtf8 } from '../transport/body.js';

const INLINE = /^data:[^,]{0,256};base64,/;
const TEXT_TYPE = /^(text\/|application\/(json|xml|(x-)?yaml)$)/;

function kindOf(mediaType: string): MediaKind {
  const [family] = mediaType.split('/', 1);
  if (family === 'image' || family === 'audio' || family === 'video') return family;
  if (mediaType === 'application/pdf') return 'pdf';
  throw new Invalid('must be an image, a PDF, audio, video or a text file', 'unsupported');
}

function decode(bytes: Buffer): string {
  try {
    return strictUtf8.decode(bytes);
  } catch {
    throw new Invalid('is a text file in another encoding. Save it as UTF-8', 'unsupported');
  }
}

function textFile(name: unknown, base64: string): FilePart {
  const label =
    typeof name === 'string' ? name.slice(-100).replaceAll(/[^\p{L}\p{N}. -]|^[. ]|\.{2,}/gu, '_') : '';
  const text = decode(Buffer.from(base64, 'base64'));
  const part: FilePart = { type: 'file', filename: label || 'attachment', text };
  filePart(part);
  return part;
}

function attachment({ url, mediaType, filename }: Record<string, unknown>): FilePart | MediaPart {
  const base64 = field('url', () => {
    const [head] = INLINE.exec(string(url)) ?? [];
    if (!head) throw new Invalid('must be a data: URL in base64. No other URL is followed');
    return string(url).slice(head.length);
  });
  const given = field('mediaType', () => string(mediaType));
  if (TEXT_TYPE.test(given)) return textFile(filename, base64);
  const type = kindOf(given);
  const data = { base64 };
  return { type, mimeType: mediaPart(type, Infinity)({ type, mimeType: given, data }).mimeType, data };
}

/** A part of the user's message in our form. Blank text and the page's own data parts give nothing. */
export const userPart: Check<TextPart | FilePart | MediaPart | undefined> = (value) => {
  const part = record(value);
  if (part.type === 'file') return attachment(part);
  if (typeof part.type === 'string' && part.type.startsWith('data-')) return undefined;
  if (part.type !== 'text') throw new Invalid('must be text or a file');
  const text = field('text', () => string(part.text));
  return text.trim() ? { type: 'text', text } : undefined;
};
