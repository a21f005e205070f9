import type { Json, JsonObject } from '../runtime/json.js';
import { ajvValidator } from './ajv-validator.js';
import { byIdentity } from './keywords.js';
import { normalize } from './normalize.js';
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

/**
 * One schema more than this, used in rotation, misses every time, so it is well over an executor's default of tools and
 * holds a whole MCP listing. A small compiled schema takes about 40 KB.
 */
const MAX_CACHED_SCHEMAS = 1024;
const MAX_CACHED_CHARS = 2_000_000;

/** Normal schemas by their source's text, least recently used first. */
const recent = new Map<string, JsonObject>();
let recentChars = 0;

/** Gives equal schemas one identity, by which all later work is cached. */
function intern(source: JsonObject): JsonObject {
  const text = JSON.stringify(source);
  const normal = recent.get(text) ?? freeze(normalize(source));
  if (!recent.delete(text)) recentChars += text.length;
  recent.set(text, normal);
  for (const oldest of recent.keys()) {
    if (recent.size <= MAX_CACHED_SCHEMAS && recentChars <= MAX_CACHED_CHARS) break;
    recent.delete(oldest);
    recentChars -= oldest.length;
  }
  return normal;
}

const normalOf = byIdentity(intern);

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
