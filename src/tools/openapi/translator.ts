import { fullFormats } from 'ajv-formats/dist/formats.js';
import { field, Invalid, isRecord, list, record } from '../../runtime/check.js';
import { JSON_LIMITS, listOf, type Json, type JsonObject } from '../../runtime/json.js';
import { MAX_SCHEMAS } from '../../schema/size.js';
import type { Allowance } from './allowance.js';
import type { Fields, OpenApiDocument } from './document.js';

const words = (text: string): string[] => text.split(/\s+/);

// JSON Schema ignores keywords that it does not know, and our validator refuses them. So only these are kept.
const DATA = words(`type title description default deprecated enum const format pattern minLength maxLength
  multipleOf minimum maximum exclusiveMinimum exclusiveMaximum minItems maxItems uniqueItems minContains maxContains
  required minProperties maxProperties dependentRequired $dynamicRef`);
const NAMING = words('properties patternProperties dependentSchemas');
const APPLICATORS = NAMING.concat(
  words(`allOf anyOf oneOf not if then else items prefixItems contains unevaluatedItems
  additionalProperties unevaluatedProperties propertyNames`),
);
/** Keywords that can refuse `null` although `type` allows it. */
const BEYOND_TYPE = words('$ref allOf anyOf oneOf not enum const');

/** Authors mean `nullable` beside an `enum` or a reference too, although 3.0.3 gives it no force there. */
function orNull(schema: JsonObject): JsonObject {
  if (!BEYOND_TYPE.some((keyword) => keyword in schema)) return { ...schema, nullable: true };
  const { description, ...rest } = schema;
  return { ...(description !== undefined && { description }), anyOf: [rest, { type: 'null' }] };
}

/** Turns the schemas of one operation into JSON Schema for a request, and gathers those that they refer to. */
export class Translator {
  readonly #document: OpenApiDocument;
  readonly #allowance: Allowance;
  readonly #definitions = new Map<unknown, string>();
  readonly #names = new Set(['__proto__']);
  #schemas = 0;

  constructor(document: OpenApiDocument, allowance: Allowance) {
    this.#document = document;
    this.#allowance = allowance;
  }

  /** `inherited` names the read-only properties of the `allOf` that this schema is a member of. */
  translate(value: unknown, depth = 0, inherited?: ReadonlySet<string>): Json {
    this.#allowance.visit();
    if (++this.#schemas > MAX_SCHEMAS)
      throw new Invalid(`takes the operation over ${MAX_SCHEMAS} schemas`, 'request_too_large');
    if (typeof value === 'boolean') return value;
    if (depth > JSON_LIMITS.maxJsonDepth)
      throw new Invalid('is nested too deep. A schema can hold itself only by a $ref');
    const given = record(value);
    const alone = given.$ref !== undefined && !this.#document.appliesRefSiblings;
    const source = alone ? { description: given.description } : given;
    const readOnly = inherited ?? this.#readOnlyIn(source);
    const schema = { ...this.#dataOf(source, readOnly), ...this.#applicatorsOf(source, depth, readOnly) };
    if (given.$ref !== undefined) schema.$ref = this.#pointTo(given.$ref);
    return given.nullable === true ? orNull(schema) : schema;
  }

  /** The `$defs` of all that has been translated. */
  definitions(): JsonObject {
    const $defs: JsonObject = {};
    // Translating one may name more, and a Map's iterator reaches those too.
    for (const [target, name] of this.#definitions) {
      $defs[name] = field('$defs', () => field(name, () => this.translate(target)));
    }
    return $defs;
  }

  #pointTo(reference: unknown): string {
    const target = this.#document.target(reference);
    const pointer = this.#allowance.copy(reference) as string;
    let name = this.#definitions.get(target);
    if (name === undefined) {
      name = pointer.slice(pointer.lastIndexOf('/') + 1).replaceAll(/\W/g, '_');
      if (this.#names.has(name)) name += `-${this.#definitions.size}`;
      this.#names.add(name);
      this.#definitions.set(target, name);
    }
    return `#/$defs/${name}`;
  }

  /** A schema and those that it is made of, by `allOf` and `$ref`. */
  #partsOf(schema: unknown): Fields[] {
    const parts = new Set<Fields>();
    const add = (part: unknown): void => {
      this.#allowance.visit();
      if (isRecord(part)) parts.add(part);
    };
    if (isRecord(schema)) parts.add(schema);
    for (const { $ref, allOf } of parts) {
      if ($ref !== undefined) add(this.#document.target($ref));
      listOf(allOf as Json).forEach(add);
    }
    return [...parts];
  }

  /** The server sets these, so a request neither offers nor requires them. */
  #readOnlyIn(schema: Fields): Set<string> {
    const names = new Set<string>();
    if (!schema.properties && !schema.required && !schema.allOf) return names;
    for (const { properties } of this.#partsOf(schema)) {
      for (const [name, property] of Object.entries(isRecord(properties) ? properties : {})) {
        this.#allowance.visit(name);
        if (this.#partsOf(property).some((part) => part.readOnly === true)) names.add(name);
      }
    }
    return names;
  }

  #applicatorsOf(source: Fields, depth: number, readOnly: ReadonlySet<string>): JsonObject {
    const inner = (held: unknown, inherited?: ReadonlySet<string>): Json =>
      Array.isArray(held)
        ? list((member) => this.translate(member, depth + 1, inherited))(held)
        : this.translate(held, depth + 1);
    const named = (held: unknown, omitted?: ReadonlySet<string>): JsonObject =>
      Object.fromEntries(
        Object.entries(record(held))
          .filter(([name, member]) => member !== undefined && !omitted?.has(name))
          .map(([name, member]) => [this.#allowance.copy(name), field(name, () => inner(member))]),
      );

    const schema: JsonObject = {};
    for (const keyword of APPLICATORS) {
      const held = source[keyword];
      if (held === undefined) continue;
      // A discriminator picks the branch, so authors let the branches overlap.
      const overlaps = keyword === 'oneOf' && source.discriminator && !source.anyOf;
      schema[overlaps ? 'anyOf' : keyword] = field(keyword, () =>
        NAMING.includes(keyword)
          ? named(held, keyword === 'properties' ? readOnly : undefined)
          : inner(held, keyword === 'allOf' ? readOnly : undefined),
      );
    }
    return schema;
  }

  #dataOf(source: Fields, readOnly: ReadonlySet<string>): JsonObject {
    const schema: JsonObject = {};
    for (const keyword of DATA) {
      if (source[keyword] !== undefined)
        schema[keyword] = field(keyword, () => this.#allowance.copy(source[keyword]));
    }
    if (typeof schema.format !== 'string' || !Object.hasOwn(fullFormats, schema.format)) delete schema.format;
    const required = [...new Set(listOf(schema.required))].filter((name) => !readOnly.has(name as string));
    if (required.length > 0) schema.required = required;
    else delete schema.required;
    return schema;
  }
}
