import { Invalid } from '../runtime/check.js';
import type { JsonObject } from '../runtime/json.js';
import { subschemasOf } from './keywords.js';

/**
 * Refuses what TypeBox means and its JSON does not say. It hides a refinement in a field that no copy has. And the
 * type of `This` is the nearest object, but its `$ref` leads to the root, or to the nearest schema with an `$id`.
 * A TypeBox schema can sit anywhere inside a plain one.
 */
export function refuseHidden(schema: JsonObject, root = schema, inInnerObject = false): void {
  if ('~refine' in schema)
    throw new Invalid(
      'uses Type.Refine, which JSON Schema cannot state. Use keywords, or zod',
      'unsupported',
    );
  if (schema['~kind'] === 'This' && inInnerObject)
    throw new Invalid('uses Type.This in an object that is not its root. Use Type.Cyclic', 'unsupported');
  const inner = schema !== root && !schema.$id && (inInnerObject || schema['~kind'] === 'Object');
  for (const subschema of subschemasOf(schema)) refuseHidden(subschema, root, inner);
}
