import type { JsonObject } from '../runtime/json.js';
import { mapSubschemas } from './keywords.js';
import { normalize, normalizeDerived } from './normalize.js';

/** A normal schema as it must read once it stands at `pointer` inside another. */
function movedTo(pointer: string, schema: JsonObject): JsonObject {
  const moved = mapSubschemas(schema, (inner) => movedTo(pointer, inner));
  return typeof schema.$ref === 'string' ? { ...moved, $ref: pointer + schema.$ref.slice(1) } : moved;
}

/** The schema of an object that has exactly one of these fields. */
export const oneOfNamed = (
  fields: readonly { name: string; description: string | undefined; schema: JsonObject }[],
): JsonObject =>
  normalizeDerived({
    anyOf: fields.map(({ name, description, schema }, at) => ({
      type: 'object',
      ...(description !== undefined && { description }),
      properties: { [name]: movedTo(`#/anyOf/${at}/properties/${name}`, normalize(schema)) },
      required: [name],
      additionalProperties: false,
    })),
  });
