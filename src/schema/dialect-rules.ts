import { listOf, mapOf, type Json, type JsonObject } from '../runtime/json.js';
import { everySchemaIn, subschemasOf } from './keywords.js';

/** The subset of JSON Schema that a vendor's strict mode accepts. */
export type Dialect = 'openai' | 'anthropic' | 'gemini';

export interface DialectRules {
  /** Every object lists its properties and every value has a type. */
  readonly isClosed: boolean;
  readonly hasOptionals: boolean;
  readonly hasTuples: boolean;
  readonly recursion: 'any' | 'throughOptionals' | 'none';
  /** Whether the vendor takes this constraint as it is. */
  readonly keeps: (keyword: string, value: Json) => boolean;
  /** The most that a schema may have of each thing. */
  readonly limits: Partial<Record<keyof typeof MEASURES, number>>;
}

const FORMATS: Json[] = 'date-time time date duration email hostname ipv4 ipv6 uuid'.split(' ');
const BOUNDS = ['minimum', 'maximum', 'minItems', 'maxItems'];

/** Lookarounds, backreferences and word boundaries, which a grammar cannot express. */
const isRegular = (pattern: Json): boolean =>
  typeof pattern === 'string' && !/\(\?<?[=!]|\\[1-9bBk]/.test(pattern);

const propertiesOf = (schema: JsonObject): string[] => Object.keys(mapOf(schema.properties));

const total =
  (count: (schema: JsonObject) => number) =>
  (root: JsonObject): number =>
    everySchemaIn(root).reduce((sum, schema) => sum + count(schema), 0);

function nesting({ $defs, ...schema }: JsonObject): number {
  const deepest = (holder: JsonObject): number => Math.max(0, ...subschemasOf(holder).map(nesting));
  return Math.max(deepest(schema) + ('properties' in schema ? 1 : 0), $defs ? deepest({ $defs }) : 0);
}

export const MEASURES = {
  properties: total((schema) => propertiesOf(schema).length),
  'levels of nesting': nesting,
  'enum values': total((schema) => listOf(schema.enum).length),
  'characters of names and values': total(
    (schema) =>
      [...propertiesOf(schema), ...Object.keys(mapOf(schema.$defs)), ...listOf(schema.enum)]
        .filter((text) => typeof text === 'string')
        .join('').length,
  ),
  'optional properties': total((schema) => propertiesOf(schema).length - listOf(schema.required).length),
  unions: total((schema) => Number('anyOf' in schema || Array.isArray(schema.type))),
};

export const RULES: Record<Dialect, DialectRules> = {
  openai: {
    isClosed: true,
    hasOptionals: false,
    hasTuples: false,
    recursion: 'any',
    keeps: (keyword, value) =>
      [...BOUNDS, 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf', 'enum'].includes(keyword) ||
      (keyword === 'pattern' && isRegular(value)) ||
      (keyword === 'format' && FORMATS.includes(value)),
    limits: {
      properties: 5000,
      'levels of nesting': 10,
      'enum values': 1000,
      'characters of names and values': 120_000,
    },
  },
  anthropic: {
    isClosed: true,
    hasOptionals: true,
    hasTuples: false,
    recursion: 'none',
    keeps: (keyword, value) =>
      ['enum', 'default'].includes(keyword) ||
      (keyword === 'minItems' && (value === 0 || value === 1)) ||
      (keyword === 'pattern' && isRegular(value)) ||
      (keyword === 'format' && (value === 'uri' || FORMATS.includes(value))),
    // These hold for a whole request, so several schemas that each pass may still be refused together.
    limits: { 'optional properties': 24, unions: 16 },
  },
  gemini: {
    isClosed: false,
    hasOptionals: true,
    hasTuples: true,
    recursion: 'throughOptionals',
    keeps: (keyword, value) =>
      [...BOUNDS, 'format', 'propertyOrdering'].includes(keyword) ||
      (keyword === 'enum' && listOf(value).every((member) => ['string', 'number'].includes(typeof member))),
    limits: {},
  },
};
