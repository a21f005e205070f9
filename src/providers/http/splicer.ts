import { randomUUID } from 'node:crypto';
import type { JsonObject } from '../../runtime/json.js';
import { schemaBytes, thawed } from '../../schema/written.js';
import type { Inline } from './codec.js';

interface Part {
  readonly data: string | Buffer;
  readonly encoding: 'utf8' | 'latin1';
}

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
    return bytes.length < MIN_PIECE_BYTES ? thawed(schema) : { $ref: this.#standIn(bytes) };
  }

  /** The bytes of these slices of JSON, with each piece in its place. `checkSize` is asked before a large buffer is made. */
  join(slices: readonly string[], checkSize: (bytes: number) => void): Buffer {
    if (slices.length === 1 && this.#mark === undefined) {
      const bytes = Buffer.from(slices[0]!);
      checkSize(bytes.length);
      return bytes;
    }
    const parts = slices.flatMap((slice) => this.#partsOf(slice));
    const size = parts.reduce((sum, { data, encoding }) => sum + Buffer.byteLength(data, encoding), 0);
    checkSize(size);
    const bytes = Buffer.allocUnsafe(size);
    let offset = 0;
    for (const { data, encoding } of parts)
      offset += typeof data === 'string' ? bytes.write(data, offset, encoding) : data.copy(bytes, offset);
    return bytes;
  }

  #partsOf(slice: string): Part[] {
    // JSON text and pieces take turns.
    const parts: (string | Buffer)[] = this.#mark === undefined ? [slice] : slice.split(this.#mark);
    for (let at = 1; at < parts.length; at += 2) {
      parts[at] = this.#pieces[Number(parts[at])]!;
      if (typeof parts[at] === 'string') continue;
      parts[at - 1] = (parts[at - 1] as string).slice(0, -'{"$ref":"'.length);
      parts[at + 1] = (parts[at + 1] as string).slice('"}'.length);
    }
    return parts.map((data, at) => ({ data, encoding: at % 2 === 0 ? 'utf8' : 'latin1' }));
  }

  #standIn(piece: string | Buffer): string {
    const mark = (this.#mark ??= randomUUID());
    return `${mark}${this.#pieces.push(piece) - 1}${mark}`;
  }
}
