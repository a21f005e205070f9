import { setField, type Json, type JsonObject } from '../runtime/json.js';
import type { Branch } from './branch.js';
import { branchesAt, branchesOf, holdersOf, holdersOfNull } from './branches.js';
import { jsonTypeOf } from './keywords.js';
import { trialFor } from './slow-checks.js';

const hasNull = (value: Json): boolean =>
  value === null || (typeof value === 'object' && Object.values(value).some(hasNull));

/** Finds the candidates that a value meets, and notes them for every array and object in it. */
function match(
  value: Json,
  candidates: readonly Branch[],
  matches: Map<Json, readonly Branch[]>,
): readonly Branch[] {
  if (typeof value !== 'object' || value === null)
    return candidates.filter((branch) => branch.accepts(value));
  const entries = Array.isArray(value) ? [...value.entries()] : Object.entries(value);
  let met: readonly Branch[] = candidates.filter(
    (branch) =>
      branch.types.has(jsonTypeOf(value)) &&
      (Array.isArray(value) ? branch.closesArray(value.length) : branch.closesObject(value, entries.length)),
  );
  for (const [step, inner] of entries) {
    met =
      inner === null
        ? holdersOfNull(met, step)
        : holdersOf(met, step, match(inner, branchesAt(met, step), matches));
  }
  matches.set(value, met);
  return met;
}

/** A strict vendor writes only declared properties, so the branch that it followed declares the most. */
function likeliest(branches: readonly Branch[], fields: JsonObject): Branch | undefined {
  if (branches.length < 2) return branches[0];
  const names = Object.keys(fields);
  const misfit = (branch: Branch): number =>
    names.filter((name) => !branch.slot(name).isDeclared).length * (names.length + 1) +
    names.filter((name) => fields[name] === null && branch.slot(name).dropsNull).length;
  const misfits = branches.map(misfit);
  return branches[misfits.indexOf(Math.min(...misfits))];
}

function withoutNulls(root: Json, rootBranches: readonly Branch[]): Json {
  // Which branch of a union applies may depend on a later field, so the whole value is matched first.
  const matches = new Map<Json, readonly Branch[]>();
  match(root, rootBranches, matches);

  function copy(value: Json, candidates: readonly Branch[]): Json {
    if (typeof value !== 'object' || value === null) return value;
    const met =
      candidates.length > 1
        ? candidates.filter((branch) => matches.get(value)?.includes(branch))
        : candidates;
    // An invalid value loses its nulls too, so that the validator names only the real fault.
    const branches =
      met.length > 0 ? met : candidates.filter((branch) => branch.types.has(jsonTypeOf(value)));
    if (Array.isArray(value))
      return value.map((item, index) => copy(item, branches[0]?.slot(index).branches ?? []));
    const branch = likeliest(branches, value);
    if (!branch) return value;
    const fields: JsonObject = {};
    for (const [name, field] of Object.entries(value)) {
      const slot = branch.slot(name);
      if (field !== null || !slot.dropsNull) setField(fields, name, copy(field, slot.branches));
    }
    return fields;
  }

  return copy(root, rootBranches);
}

/**
 * Removes the nulls that a strict vendor writes for absent optional properties. A property that may be null
 * keeps its null. `root` is not changed. It may throw `TooSlow`.
 */
export function dropNulls(root: Json, jsonSchema: JsonObject): Json {
  if (!hasNull(root)) return root;
  const branches = branchesOf(jsonSchema);
  return trialFor(jsonSchema)((value) => withoutNulls(value, branches), root);
}
