// The references of a normal schema, each of which is either `#` or `#/$defs/name`.
import { mapOf, type Json, type JsonObject } from '../runtime/json.js';

export const DEFS = '#/$defs/';

/** What a reference in `root` points to. */
export const resolve = (root: JsonObject, reference: string): Json =>
  reference === '#' ? root : (mapOf(root.$defs)[reference.slice(DEFS.length)] ?? false);

/** What a schema in `root` refers to, as a list of one or none. */
export const referredBy = ({ $ref }: JsonObject, root: JsonObject): Json[] =>
  typeof $ref === 'string' ? [resolve(root, $ref)] : [];
