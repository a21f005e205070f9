import { toJsonText, type JsonObject } from '../runtime/json.js';
import { byIdentity } from './keywords.js';

/** The JSON of a schema that never changes. Writing out many tools anew would be most of a request's cost. */
export const schemaBytes = byIdentity((schema: JsonObject): Buffer => Buffer.from(toJsonText(schema)));

/** A copy for a body to hold. One frozen array makes `JSON.stringify` four times as slow for all of the body. */
export const thawed = byIdentity(
  (schema: JsonObject) => JSON.parse(schemaBytes(schema).toString()) as JsonObject,
);
