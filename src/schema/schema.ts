import type { Static } from 'typebox';
import { Invalid, isRecord, type Check } from '../runtime/check.js';
import { jsonObject, type JsonObject } from '../runtime/json.js';
import { byIdentity } from './keywords.js';
import { freeze, snapshotOf } from './snapshot.js';

/** The part of Standard Schema 1 that Sluice uses. zod, valibot and arktype schemas are all of this type. */
export interface StandardSchema<Output = unknown> {
  readonly '~standard': {
    readonly version: 1;
    readonly validate: (value: unknown) => unknown;
    readonly types?: { readonly output: Output } | undefined;
    readonly jsonSchema?: { readonly input: (options: { readonly target: 'draft-2020-12' }) => unknown };
  };
}

/** A Standard Schema that cannot give its own JSON Schema, with the one that describes it. */
export interface SchemaPair<Output = unknown> {
  readonly jsonSchema: object;
  readonly validator: StandardSchema<Output>;
}

/** TypeBox's own `TSchema` is any object at all. */
type TypeBoxSchema = { '~kind': string } | { '~unsafe': unknown };

/** A TypeBox schema, plain JSON Schema, a Standard Schema that can give its JSON Schema, or a pair. */
export type Schema = StandardSchema | SchemaPair | object;

/** The type of a value that has passed the schema. Plain JSON Schema has none, and gives `unknown`. */
export type Infer<S> =
  S extends StandardSchema<infer Output>
    ? Output
    : S extends SchemaPair<infer Output>
      ? Output
      : S extends TypeBoxSchema
        ? Static<S>
        : unknown;

/** A value that is still being written: fields and items may be missing, and a string may be cut short. */
export type DeepPartial<T> = T extends string
  ? string
  : T extends readonly (infer Item)[]
    ? DeepPartial<Item>[]
    : T extends object
      ? { [K in keyof T]?: DeepPartial<T[K]> }
      : T;

/** arktype's schemas are functions. */
export const isStandardSchema = (value: unknown): value is StandardSchema =>
  (isRecord(value) || typeof value === 'function') && '~standard' in value;

export const isSchemaPair = (value: unknown): value is SchemaPair =>
  isRecord(value) && 'jsonSchema' in value && isStandardSchema(value.validator);

function convert(schema: StandardSchema): JsonObject {
  const { jsonSchema } = schema['~standard'];
  if (!jsonSchema) throw new Invalid('cannot give its JSON Schema. Pass { jsonSchema, validator }');
  let described: unknown;
  try {
    // The model's output is the validator's input.
    described = jsonSchema.input({ target: 'draft-2020-12' });
  } catch (thrown) {
    throw new Invalid(`has no JSON Schema (${String(thrown)}). Pass { jsonSchema, validator }`);
  }
  return freeze(jsonObject(described));
}

// Standard Schemas never change, and converting one costs more than a whole request.
const convertOnce = byIdentity(convert);

/** The JSON Schema of any kind of schema. It loads no validator. */
export const jsonSchemaOf: Check<JsonObject> = (schema) => {
  if (!isStandardSchema(schema)) return snapshotOf(isSchemaPair(schema) ? schema.jsonSchema : schema);
  return convertOnce(schema);
};
