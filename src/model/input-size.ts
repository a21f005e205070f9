import { byIdentity } from '../schema/keywords.js';
import { schemaBytes } from '../schema/written.js';
import type { ModelRequest } from './request.js';

/** How much a request gives the model to read. */
export interface InputSize {
  /** UTF-8 bytes of text, tool definitions and schemas. */
  readonly textBytes: number;
  readonly mediaBytes: number;
  readonly mediaParts: number;
}

/** An agent sends each part again at every later step. */
const jsonBytes = byIdentity((part: object): number => Buffer.byteLength(JSON.stringify(part)));

export function inputSize({ messages, tools, format }: ModelRequest): InputSize {
  const size = {
    textBytes: format?.type === 'json_schema' ? schemaBytes(format.schema).length : 0,
    mediaBytes: 0,
    mediaParts: 0,
  };
  for (const { name, description = '', schema } of tools ?? []) {
    size.textBytes += name.length + Buffer.byteLength(description) + schemaBytes(schema).length;
  }
  for (const { content } of messages) {
    if (typeof content === 'string') size.textBytes += Buffer.byteLength(content);
    else {
      for (const part of content) {
        if ('base64' in part) {
          size.mediaBytes += Buffer.byteLength(part.base64, 'base64');
          size.mediaParts++;
        } else size.textBytes += part.type === 'text' ? Buffer.byteLength(part.text) : jsonBytes(part);
      }
    }
  }
  return size;
}
