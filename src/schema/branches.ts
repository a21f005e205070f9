import { isRecord } from '../runtime/check.js';
import { listOf, type Json, type JsonObject } from '../runtime/json.js';
import { Branch, type Expand } from './branch.js';
import { referredBy } from './defs.js';
import { byIdentity } from './keywords.js';
import { normalize } from './normalize.js';

/** Intersecting unions multiplies them. Past this, a union is passed over, which only loosens the check. */
const MAX_PRODUCT = 1024;
/** Patterns can sort a model's keys into more combinations than are worth remembering. */
const MAX_REMEMBERED = 10_000;

type Way = readonly JsonObject[];

function intersect(first: readonly Way[], second: readonly Way[]): readonly Way[] {
  if (Math.min(first.length, second.length) > 1 && first.length * second.length > MAX_PRODUCT) return first;
  return first.flatMap((one) => second.map((other) => [...new Set([...one, ...other])]));
}

/** The branches of a whole schema. Equal branches are one object, so nested unions do not multiply them. */
export const branchesOf = byIdentity((jsonSchema: JsonObject): readonly Branch[] => {
  const root = normalize(jsonSchema);
  const branches = new Map<string, Branch>();
  const expansions = new Map<string, readonly Branch[]>();
  let ids = 0;
  const idOf = byIdentity<JsonObject, number>(() => ids++);
  const keyOf = (schemas: readonly Json[]): string =>
    schemas.map((schema) => (isRecord(schema) ? idOf(schema) : schema !== false)).join();

  const waysOf = (schema: Json): readonly Way[] =>
    isRecord(schema) ? waysThrough(schema) : schema === false ? [] : [[]];
  const waysThrough = byIdentity((schema: JsonObject): readonly Way[] => {
    const parts = [...listOf(schema.allOf), ...referredBy(schema, root)].map(waysOf);
    for (const union of [schema.anyOf, schema.oneOf]) {
      if (!union) continue;
      const ways = listOf(union).flatMap(waysOf);
      if (ways.length <= MAX_REMEMBERED) parts.push(ways);
    }
    return parts.reduce(intersect, [[schema]]);
  });

  function remember<T>(known: Map<string, T>, schemas: readonly Json[], make: () => T): T {
    const key = keyOf(schemas);
    const value = known.get(key) ?? make();
    if (known.size < MAX_REMEMBERED) known.set(key, value);
    return value;
  }

  const expand: Expand = (schemas) =>
    remember(expansions, schemas, () =>
      schemas
        .map(waysOf)
        .reduce(intersect, [[]])
        .map((way) => remember(branches, way, () => new Branch(way, expand))),
    );

  return expand([root]);
});

/** The branches that the value at `step` may meet, when its holder meets one of `holders`. */
export function branchesAt(holders: readonly Branch[], step: string | number): readonly Branch[] {
  if (holders.length === 1) return holders[0]!.slot(step).branches;
  return [...new Set(holders.flatMap((holder) => holder.slot(step).branches))];
}

/** The holders that remain possible, now that the value at `step` is known to meet only `met`. */
export function holdersOf(
  holders: readonly Branch[],
  step: string | number,
  met: readonly Branch[],
): readonly Branch[] {
  if (holders.length === 1 && met.length > 0) return holders;
  const remaining = new Set(met);
  return holders.filter((holder) => holder.slot(step).branches.some((branch) => remaining.has(branch)));
}

/** The holders that allow a null at `step`, as a value or in place of an absent property. */
export const holdersOfNull = (holders: readonly Branch[], step: string | number): readonly Branch[] =>
  holders.filter((holder) => {
    const { dropsNull, branches } = holder.slot(step);
    return dropsNull || branches.some((branch) => branch.accepts(null));
  });
