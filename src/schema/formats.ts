import { fullFormats } from 'ajv-formats/dist/formats.js';
import type { Format } from 'ajv/dist/2020.js';
import { Invalid } from '../runtime/check.js';
import type { JsonObject } from '../runtime/json.js';
import { typesOf } from './keywords.js';

/** Formats that pydantic and OpenAPI use as hints, with nothing to check. */
const HINTS = /^(path|file-path|directory-path|textarea|json-string)$/;

const uuidOf = (version: number): RegExp =>
  new RegExp(`^[\\da-f]{8}-[\\da-f]{4}-${version}[\\da-f]{3}-[89ab][\\da-f]{3}-[\\da-f]{12}$`, 'i');

/** ajv-formats' own, and those that pydantic gives its common types. */
const KNOWN = {
  ...fullFormats,
  ...Object.fromEntries([1, 3, 4, 5, 6, 7, 8].map((version) => [`uuid${version}`, uuidOf(version)])),
  base64: /^[A-Za-z\d+/]*={0,2}$/,
  base64url: /^[\w-]*={0,2}$/,
  ipvanyaddress: (text: string) =>
    [fullFormats.ipv4, fullFormats.ipv6].some((address) => (address as RegExp).test(text)),
};

/** Unknown formats fail closed, unless a pattern beside them does the checking or they only size a number. */
export function formatsFor(schemas: readonly JsonObject[]): Record<string, Format> {
  const formats = Object.assign(Object.create(null), KNOWN) as Record<string, Format>;
  for (const schema of schemas) {
    const { format } = schema;
    if (typeof format !== 'string' || Object.hasOwn(KNOWN, format)) continue;
    if (HINTS.test(format) || 'pattern' in schema || typesOf(schema)?.includes('string') === false) {
      formats[format] = true;
    } else throw new Invalid(`has the unknown format ${JSON.stringify(format)}. Give a pattern beside it`);
  }
  return formats;
}
