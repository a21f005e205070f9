import { Invalid, isRecord, record } from '../../runtime/check.js';
import type { JsonObject } from '../../runtime/json.js';
import { referencesIn } from '../../schema/references.js';

export type Fields = Record<string, unknown>;

const MAX_HOPS = 32;

/** A host's document, read in place: copying or checking all of it would let a part that nobody approved fail. */
export class OpenApiDocument {
  readonly paths: Fields;
  /** 3.0 ignores what stands beside a schema's `$ref`, and 3.1 applies it. */
  readonly appliesRefSiblings: boolean;
  readonly #find: (pointer: string) => unknown;

  constructor(given: unknown) {
    const { openapi, paths = {} } = record(given);
    if (typeof openapi !== 'string' || !/^3\.[01](\.|$)/.test(openapi)) {
      throw new Invalid(
        "must be OpenAPI 3.0 or 3.1, with a version such as '3.1.0' in openapi",
        'unsupported',
      );
    }
    if (!isRecord(paths)) throw new Invalid('must have an object in paths');
    this.paths = paths;
    this.appliesRefSiblings = openapi.startsWith('3.1');
    // Under a name that is no keyword, the document is not searched for schemas.
    const holder = { document: given } as JsonObject;
    const targetOf = referencesIn(holder);
    this.#find = (pointer) => targetOf(holder, `#/document${pointer}`);
  }

  /** What a `$ref` points to. */
  target(reference: unknown): unknown {
    if (typeof reference === 'string' && reference.startsWith('#/')) return this.#find(reference.slice(1));
    throw new Invalid(
      "has a $ref that does not start with '#/'. Nothing remote is fetched: bundle the document",
      'unsupported',
    );
  }

  /** An object, then each one that its `$ref` leads to. */
  *chain(value: unknown): Generator<Fields> {
    for (let hops = 0; hops < MAX_HOPS; hops++) {
      const fields = record(value);
      yield fields;
      if (fields.$ref === undefined) return;
      value = this.target(fields.$ref);
    }
    throw new Invalid(`has a $ref that has not ended after ${MAX_HOPS} steps`);
  }

  /** A parameter or a request body, wherever it is kept. A reference may give it a description of its own. */
  resolve(value: unknown): Fields {
    const chain = [...this.chain(value)];
    return { ...chain.at(-1), description: chain.find((link) => link.description)?.description };
  }
}
