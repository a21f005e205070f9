import { Invalid } from '../../runtime/check.js';
import { boundedJson, type Json } from '../../runtime/json.js';

/** About what one schema, parameter or property adds to a tool's JSON Schema. */
const BYTES_PER_VISIT = 16;

/** Bounds the work of one import. References and YAML anchors let a small document stand for a vast one. */
export class Allowance {
  readonly #maxBytes: number;
  #spentBytes = 0;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  /** Pays for looking at one part of the document. */
  visit(name = ''): void {
    this.#spentBytes += BYTES_PER_VISIT + name.length;
    if (this.#spentBytes <= this.#maxBytes) return;
    throw new Invalid(
      `takes the approved schemas over maxSchemaBytes (${this.#maxBytes})`,
      'request_too_large',
    );
  }

  /** Pays for a copy of some data, such as an `enum`. */
  copy(value: unknown): Json {
    const copy = boundedJson(value, this.#maxBytes);
    this.visit(JSON.stringify(copy));
    return copy;
  }
}
