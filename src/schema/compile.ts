import { isRecord, record } from '../runtime/check.js';
import { jsonObject, type Json, type JsonObject } from '../runtime/json.js';
import { ajvValidator } from './ajv-validator.js';
import { byIdentity, isObject } from './keywords.js';
import { normalize } from './normalize.js';
import { isSchemaPair, isStandardSchema, jsonSchemaOf, type StandardSchema } from './schema.js';
import { standardValidator } from './standard-validator.js';
import type { Verdict } from './verdict.js';

export type { Issue, Verdict } from './verdict.js';

/** Any kind of schema, ready to be sent to a model and to judge its reply. */
export interface CompiledSchema {
  /** In the form that `normalize` gives. It is shared, and so frozen. */
  readonly jsonSchema: JsonObject;
  /** Synchronous unless the host's Standard Schema is not. */
  readonly validate: (value: Json) => Verdict | Promise<Verdict>;
}

const MAX_CACHED_SCHEMAS = 256;
const MAX_CACHED_CHARS = 2_000_000;

/** Normal schemas by their source's text, least recently used first. */
const recent = new Map<string, JsonObject>();
let recentChars = 0;

function freeze<T extends Json>(value: T): T {
  if (typeof value === 'object' && value !== null) Object.values(value).forEach(freeze);
  return Object.freeze(value) as T;
}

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

/** Whether the host's value still says what our copy of it does. */
function isUnchanged(given: unknown, copy: Json | undefined): boolean {
  if (Array.isArray(copy)) {
    return (
      Array.isArray(given) &&
      given.length === copy.length &&
      copy.every((item, index) => isUnchanged(given[index], item))
    );
  }
  if (!isObject(copy)) return given === copy;
  if (!isRecord(given)) return false;
  for (const name in copy) if (!isUnchanged(given[name], copy[name])) return false;
  for (const name in given) if (given[name] !== undefined && !Object.hasOwn(copy, name)) return false;
  return true;
}

const seen = new WeakMap<object, { readonly source: JsonObject; readonly normal: JsonObject }>();

function describe(given: object): JsonObject {
  const known = seen.get(given);
  if (known && isUnchanged(given, known.source)) return known.normal;
  const source = jsonObject(given);
  const normal = intern(source);
  seen.set(given, { source, normal });
  return normal;
}

const compilePlain = byIdentity((jsonSchema: JsonObject): CompiledSchema => ({
  jsonSchema,
  validate: ajvValidator(jsonSchema),
}));

const compileStandard = byIdentity((schema: StandardSchema): CompiledSchema => ({
  jsonSchema: intern(jsonSchemaOf(schema)),
  validate: standardValidator(schema),
}));

/** Compiles any kind of schema, once, or throws `Invalid`. */
export function compileSchema(schema: unknown): CompiledSchema {
  if (isStandardSchema(schema)) return compileStandard(schema);
  if (!isSchemaPair(schema)) return compilePlain(describe(record(schema)));
  return { jsonSchema: describe(record(schema.jsonSchema)), validate: standardValidator(schema.validator) };
}
