import { randomUUID } from 'node:crypto';
import type { JsonObject } from '../../runtime/json.js';
import { schemaBytes } from '../../schema/snapshot.js';
import type { Inline } from './codec.js';

/** A smaller schema is written out sooner than it is spliced in. */
const MIN_PIECE_BYTES = 512;

/** Spares a body's large, ready-made pieces the trip through `JSON.stringify`, by giving it stand-ins for them. */
export class Splicer {
  /** Base64, or a schema's JSON. */
  readonly #pieces: (string | Buffer)[] = [];
  /** New for each request and never sent, so no text in a message can pass for it. */
  #mark: string | undefined;

  readonly media: Inline = (base64) => this.#standIn(base64);

  schema(schema: JsonObject): JsonObject {
    const bytes = schemaBytes(schema);
    return bytes.length < MIN_PIECE_BYTES ? schema : { $ref: this.#standIn(bytes) };
  }

  /** The body's bytes, with each piece in its place. `checkSize` is asked before a large buffer is made. */
  join(text: string, checkSize: (bytes: number) => void): Buffer {
    if (this.#mark === undefined) {
      const bytes = Buffer.from(text);
      checkSize(bytes.length);
      return bytes;
    }
    // JSON text and pieces take turns.
    const parts: (string | Buffer)[] = text.split(this.#mark);
    for (let at = 1; at < parts.length; at += 2) {
      parts[at] = this.#pieces[Number(parts[at])]!;
      if (typeof parts[at] === 'string') continue;
      parts[at - 1] = (parts[at - 1] as string).slice(0, -'{"$ref":"'.length);
      parts[at + 1] = (parts[at + 1] as string).slice('"}'.length);
    }
    const size = parts.reduce(
      (sum, part, at) => sum + (at % 2 === 0 ? Buffer.byteLength(part) : part.length),
      0,
    );
    checkSize(size);
    const bytes = Buffer.allocUnsafe(size);
    parts.reduce(
      (offset, part, at) =>
        offset +
        (typeof part === 'string'
          ? bytes.write(part, offset, at % 2 === 0 ? 'utf8' : 'latin1')
          : part.copy(bytes, offset)),
      0,
    );
    return bytes;
  }

  #standIn(piece: string | Buffer): string {
    const mark = (this.#mark ??= randomUUID());
    return `${mark}${this.#pieces.push(piece) - 1}${mark}`;
  }
}
