import type { Json, JsonObject } from '../runtime/json.js';
import { ajvValidator } from './ajv-validator.js';

import { byIdentity } from './keywords.js';
import { normalize } from './normalize.js';
import { RecentSchemas } from './recent.js';
import { isSchemaPair, isStandardSchema, jsonSchemaOf, type StandardSchema } from './schema.js';
import { freeze } from './snapshot.js';
import { standardValidator } from './standard-validator.js';
import { TooSlow } from './time-limit.js';
import type { Verdict } from './verdict.js';

/** Any kind of schema, ready to be sent to a model and to judge its reply. */
export interface CompiledSchema {
  /** In the form that `normalize` gives. It is shared, and so frozen. */
  readonly jsonSchema: JsonObject;
  /** Synchronous unless the host's Standard Schema is not. */
  readonly validate: (value: Json) => Verdict | Promise<Verdict>;
}

const byText = new RecentSchemas();

/** Gives equal schemas one identity, by which all later work is cached. */
const normalOf = byIdentity((source: JsonObject): JsonObject => {
  const text = JSON.stringify(source);
  return byText.get(text) ?? byText.add(text, freeze(normalize(source)), text.length);
});

const compilePlain = byIdentity((jsonSchema: JsonObject): CompiledSchema => {
  const judge = ajvValidator(jsonSchema);
  function validate(value: Json): Verdict {
    try {
      return judge(value);
    } catch (thrown) {
      if (thrown instanceof TooSlow) return { ok: false, issues: thrown.issues };
      throw thrown;
    }
  }
  return { jsonSchema, validate };
});

const compileStandard = byIdentity((schema: StandardSchema): CompiledSchema => ({
  jsonSchema: normalOf(jsonSchemaOf(schema)),
  validate: standardValidator(schema),
}));

/** Compiles any kind of schema, once, or throws `Invalid`. */
export function compileSchema(schema: unknown): CompiledSchema {
  if (isStandardSchema(schema)) return compileStandard(schema);
  const jsonSchema = normalOf(jsonSchemaOf(schema));
  return isSchemaPair(schema)
    ? { jsonSchema, validate: standardValidator(schema.validator) }
    : compilePlain(jsonSchema);
}
