// Measures the ways in which Ajv's code grows faster than its schema.
import { isRecord } from '../runtime/check.js';
import { listOf, mapOf, type Json, type JsonObject } from '../runtime/json.js';
import { referredBy } from './defs.js';
import { everySchemaIn, forEachSubschema, partsOf } from './keywords.js';

/** Ajv writes code for each of these names, as it does for a schema. */
export const dependentsIn = ({ dependentRequired }: JsonObject): number =>
  dependentRequired ? Object.entries(mapOf(dependentRequired)).flat(2).length : 0;

/** The code of each check spells out the names that lead to it, so one long name can cost gigabytes. */
export function pathCharacters(schema: Json, leading: number): number {
  if (!isRecord(schema)) return leading;
  let total = leading * (Object.keys(schema).length + dependentsIn(schema));
  forEachSubschema(schema, (held, name) => (total += pathCharacters(held, leading + name.length)));
  return total;
}

/** Each name counts for ten more characters, since it brings a statement with it. */
const lengthOf = (names: readonly Json[]): number =>
  names.reduce<number>((sum, name) => sum + (typeof name === 'string' ? name.length : 0) + 10, 0);

/**
 * Ajv repeats a whole list of `dependentRequired` for each name in it. It also lists a type's properties wherever
 * that type is combined with another, in case `unevaluatedProperties` asks.
 */
export function repeatedCharacters(root: JsonObject): number {
  const lengths = new Map<JsonObject, number>();

  function propertiesOf(schema: Json): number {
    if (!isRecord(schema)) return 0;
    const known = lengths.get(schema);
    if (known !== undefined) return known;
    lengths.set(schema, 0);
    let length = lengthOf(Object.keys(mapOf(schema.properties)));
    for (const part of [...referredBy(schema, root), ...listOf(schema.allOf)]) length += propertiesOf(part);
    lengths.set(schema, length);
    return length;
  }

  let total = 0;
  for (const schema of everySchemaIn(root)) {
    for (const [name, needs] of Object.entries(mapOf(schema.dependentRequired)))
      total += listOf(needs).length * lengthOf([name, ...listOf(needs)]);
    const parts = partsOf(schema);
    if (parts.length > 0 || schema.patternProperties)
      for (const part of [...referredBy(schema, root), ...parts]) total += propertiesOf(part);
  }
  return total;
}
