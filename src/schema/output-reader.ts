import { Invalid, isRecord } from '../runtime/check.js';
import { parseJson, type Json, type JsonLimits, type JsonObject } from '../runtime/json.js';
import { andThen } from '../runtime/maybe-async.js';
import type { CompiledSchema } from './compile.js';
import { dropNulls, wrapRoot } from './dialects.js';
import { PartialJson } from './partial.js';
import { repeatsKey } from './repeated-keys.js';
import { TooSlow } from './time-limit.js';
import type { Issue } from '../runtime/errors.js';

/** A model's output, judged by its schema. `json` is what the validator was given. */
export type Reading =
  | { readonly ok: true; readonly value: unknown; readonly json: Json }
  | {
      readonly ok: false;
      readonly code: 'malformed_output' | 'invalid_output';
      readonly issues: readonly Issue[];
    };

/** Says what to ask a model for, turns its answer back into the schema's own form, and validates that. */
export class OutputReader {
  /** What the model is asked for: the schema, wrapped in an object if its root is not one. */
  readonly requested: JsonObject;
  readonly #compiled: CompiledSchema;
  readonly #wrapped: boolean;
  readonly #native: boolean;
  readonly #limits: JsonLimits;

  /** `native` says that a vendor enforces the schema, and may write null for a field that is optional. */
  constructor(compiled: CompiledSchema, native: boolean, limits: JsonLimits) {
    ({ schema: this.requested, wrapped: this.#wrapped } = wrapRoot(compiled.jsonSchema));
    this.#compiled = compiled;
    this.#native = native;
    this.#limits = limits;
  }

  readText(text: string): Reading | Promise<Reading> {
    let parsed: Json;
    try {
      parsed = parseJson(text, this.#limits);
      // The later value would win, and take back what a snapshot has shown of the earlier.
      if (repeatsKey(text, parsed)) throw new Invalid('has an object that repeats a key');
    } catch (thrown) {
      return {
        ok: false,
        code: 'malformed_output',
        issues: [{ path: '$', message: (thrown as Invalid).message }],
      };
    }
    return this.read(parsed);
  }

  read(answer: Json): Reading | Promise<Reading> {
    const inner = this.#wrapped ? (isRecord(answer) ? answer.value : undefined) : answer;
    if (inner === undefined) {
      return {
        ok: false,
        code: 'invalid_output',
        issues: [{ path: '$', message: 'must be an object with the field "value"' }],
      };
    }
    let json: Json;
    try {
      json = this.#native ? dropNulls(inner, this.#compiled.jsonSchema) : inner;
    } catch (thrown) {
      if (thrown instanceof TooSlow) return { ok: false, code: 'invalid_output', issues: thrown.issues };
      throw thrown;
    }
    return andThen(this.#compiled.validate(json), (verdict): Reading =>
      verdict.ok
        ? { ok: true, value: verdict.value, json }
        : { ok: false, code: 'invalid_output', issues: verdict.issues },
    );
  }

  /** A parser for the same answer as it streams. */
  partial(): PartialJson {
    return new PartialJson({
      schema: this.#compiled.jsonSchema,
      wrapped: this.#wrapped,
      dropNulls: this.#native,
      limits: this.#limits,
    });
  }
}
