import { Invalid, isRecord } from '../../runtime/check.js';
import { mapOf, type Json, type JsonObject } from '../../runtime/json.js';
import { everySchemaIn, typesOf } from '../../schema/keywords.js';
import { headerName } from '../../transport/headers.js';
import type { HeaderMap } from './server.js';

const KEYWORD = 'x-mcp-header';
const PRIMITIVES = new Set<Json>(['string', 'integer', 'boolean']);

/** An argument that the server wants repeated in a header, so that its gateways can route on it. */
export interface Mirror {
  readonly header: string;
  readonly path: readonly string[];
}

function mirrorOf(schema: JsonObject, path: readonly string[]): Mirror {
  const types = typesOf(schema)?.filter((type) => type !== 'null') ?? [];
  if (types.length === 0 || !types.every((type) => PRIMITIVES.has(type)))
    throw new Invalid(`has an ${KEYWORD} on what is not a string, an integer or a boolean`);
  const name = schema[KEYWORD];
  try {
    return { header: headerName(typeof name === 'string' && name && `mcp-param-${name}`), path };
  } catch {
    throw new Invalid(`has an ${KEYWORD} that is not a header's name`);
  }
}

function mirrorsBelow(schema: JsonObject, above: readonly string[]): Mirror[] {
  return Object.entries(mapOf(schema.properties)).flatMap(([name, property]) => {
    if (!isRecord(property)) return [];
    const path = [...above, name];
    return [...(KEYWORD in property ? [mirrorOf(property, path)] : []), ...mirrorsBelow(property, path)];
  });
}

/** Finds a schema's mirrors, or throws `Invalid`. */
export function mirrorsOf(schema: JsonObject): Mirror[] {
  const mirrors = mirrorsBelow(schema, []);
  if (everySchemaIn(schema).filter((inner) => KEYWORD in inner).length > mirrors.length)
    throw new Invalid(`has an ${KEYWORD} that is not reached through properties alone`);
  if (new Set(mirrors.map(({ header }) => header)).size < mirrors.length)
    throw new Invalid(`has one ${KEYWORD} twice`);
  return mirrors;
}

/** Text that a header would change, or that looks encoded already, goes in base64. */
function encode(text: string): string {
  const plain = /^[ -~]*$/.test(text) && text === text.trim() && !/^=\?base64\?.*\?=$/i.test(text);
  return plain ? text : `=?base64?${Buffer.from(text).toString('base64')}?=`;
}

const fieldOf = (holder: Json | undefined, name: string): Json | undefined =>
  isRecord(holder) && Object.hasOwn(holder, name) ? holder[name] : undefined;

/** The headers by which the stateless revision routes a call. It throws `Invalid`. */
export function routingHeaders(toolName: string, mirrors: readonly Mirror[], args: JsonObject): HeaderMap {
  const headers: Record<string, string> = { 'mcp-name': encode(toolName) };
  for (const { header, path } of mirrors) {
    const value = path.reduce(fieldOf, args);
    if (value == null) continue;
    if (typeof value === 'object' || (typeof value === 'number' && !Number.isSafeInteger(value)))
      throw new Invalid(`must have a string, a safe integer or a boolean for each ${KEYWORD}`);
    headers[header] = encode(String(value));
  }
  return headers;
}
