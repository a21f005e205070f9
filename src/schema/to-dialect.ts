import { Invalid, isRecord } from '../runtime/check.js';
import { clip } from '../runtime/clip.js';
import { listOf, mapOf, setField, type Json, type JsonObject } from '../runtime/json.js';
import { resolve } from './defs.js';
import { MEASURES, RULES, type Dialect, type DialectRules } from './dialect-rules.js';
import { flatten } from './flatten.js';
import { byIdentity, jsonTypeOf, typesOf } from './keywords.js';
import { normalize } from './normalize.js';

/** Folding intersections can multiply a schema's size, and never ends if one is recursive. */
const MAX_FOLDED_SCHEMAS = 50_000;
const MAX_DEPTH = 100;

/** Keywords that are rebuilt, or that a model has no use for. */
const NOT_COPIED =
  /^(type|anyOf|properties|required|(additional|unevaluated)Properties|items|prefixItems|\$.*|(read|write)Only)$/;

const withNote = (schema: JsonObject, note: string): JsonObject => ({
  ...schema,
  description: typeof schema.description === 'string' ? `${schema.description}\n${note}` : note,
});

function orNull(schema: JsonObject): JsonObject {
  const isNullable = (branch: Json): boolean =>
    isRecord(branch) &&
    typesOf(branch)?.includes('null') === true &&
    (branch.enum === undefined || listOf(branch.enum).includes(null));
  const branches = schema.anyOf === undefined ? [schema] : listOf(schema.anyOf);
  if (branches.some(isNullable)) return schema;
  return { ...(schema.anyOf !== undefined && schema), anyOf: [...branches, { type: 'null' }] };
}

function impliedTypes(schema: JsonObject): Json[] {
  if (schema.enum) return [...new Set(listOf(schema.enum).map(jsonTypeOf))];
  if (schema.properties) return ['object'];
  return schema.items || schema.prefixItems ? ['array'] : [];
}

/** One schema's way into one dialect. A `place` is the path to a value, with `[]` for any item. */
class Conversion {
  readonly #root: JsonObject;
  readonly #dialect: Dialect;
  readonly #rules: DialectRules;
  /** Each reference that has been met, with its target once that is converted. */
  readonly #targets = new Map<string, JsonObject | undefined>([['#', undefined]]);
  /** References that lead back to a schema being converted, with no optional property on the way so far. */
  readonly #cycles: string[] = [];
  #schemas = 0;
  #depth = 0;

  constructor(root: JsonObject, dialect: Dialect) {
    this.#root = root;
    this.#dialect = dialect;
    this.#rules = RULES[dialect];
  }

  run(): JsonObject {
    const converted = this.#required(this.#root, '$', false);
    if (converted.type !== 'object') this.#refuse('$', 'is not a plain object');
    const $defs: JsonObject = {};
    for (const [reference, target] of this.#targets) if (target) $defs[reference.split('/')[2]!] = target;
    if (this.#targets.size > 1) converted.$defs = $defs;
    for (const [things, most] of Object.entries(this.#rules.limits)) {
      if (MEASURES[things as keyof typeof MEASURES](converted) > most)
        this.#refuse('$', `has over ${most} ${things}`);
    }
    return converted;
  }

  #refuse(place: string, problem: string): never {
    const message = `does not fit ${this.#dialect}'s strict mode: ${clip(place, 200)} ${problem}`;
    throw new Invalid(message, 'unsupported');
  }

  #required(schema: Json, place: string, keepsReference?: boolean): JsonObject {
    return this.#convert(schema, place, keepsReference) ?? this.#refuse(place, 'allows no value');
  }

  /** Gives `undefined` for a schema that allows no value. */
  #convert(schema: Json, place: string, keepsReference = true): JsonObject | undefined {
    if (++this.#schemas > MAX_FOLDED_SCHEMAS || this.#depth > MAX_DEPTH)
      this.#refuse(place, 'is recursive or too large once intersections are merged');
    const flat = flatten(schema, this.#root, keepsReference);
    this.#depth++;
    const converted = flat ? this.#restate(flat, place) : undefined;
    this.#depth--;
    return converted;
  }

  #restate(schema: JsonObject, place: string): JsonObject | undefined {
    const kept: JsonObject = {};
    const moved: JsonObject = {};
    for (const [keyword, value] of Object.entries(schema)) {
      if (NOT_COPIED.test(keyword)) continue;
      const isKept = keyword === 'title' || keyword === 'description' || this.#rules.keeps(keyword, value);
      setField(isKept ? kept : moved, keyword, value);
    }
    const own = Object.keys(moved).length > 0 ? withNote(kept, JSON.stringify(moved)) : kept;

    if (typeof schema.$ref === 'string') {
      const reference = this.#reference(schema.$ref, place);
      if (own.description === undefined) return reference;
      // Nothing may stand beside a reference. Where unions are rationed, its target is copied in instead.
      return this.#rules.limits.unions ? this.#convert(schema, place, false) : { ...own, anyOf: [reference] };
    }
    if (schema.anyOf) {
      const anyOf = listOf(schema.anyOf).flatMap((branch) => this.#convert(branch, place) ?? []);
      return anyOf.length > 0 ? { ...own, anyOf } : undefined;
    }

    const types = typesOf(schema) ?? impliedTypes(schema);
    if (this.#rules.isClosed && types.length === 0) this.#refuse(place, 'has no type');
    if (this.#rules.isClosed && listOf(schema.enum).some((member) => member && typeof member === 'object')) {
      this.#refuse(place, 'has an object or an array as a constant');
    }
    let converted: JsonObject =
      types.length > 0 ? { type: types.length > 1 ? types : types[0]!, ...own } : own;
    if (types.includes('object')) converted = { ...converted, ...this.#object(schema, place) };
    return types.includes('array') ? this.#array(schema, converted, place) : converted;
  }

  #reference($ref: string, place: string): JsonObject {
    if (!this.#targets.has($ref)) {
      this.#targets.set($ref, undefined).set($ref, this.#required(resolve(this.#root, $ref), place));
      if (this.#cycles.includes($ref)) this.#refuse(place, 'is recursive other than through a property');
    } else if (!this.#targets.get($ref)) {
      if (this.#rules.recursion === 'none') this.#refuse(place, 'is recursive');
      if (this.#rules.recursion === 'throughOptionals') this.#cycles.push($ref);
    }
    return { $ref };
  }

  #object(schema: JsonObject, place: string): JsonObject {
    const { isClosed, hasOptionals } = this.#rules;
    const others = schema.additionalProperties ?? schema.unevaluatedProperties;
    const extras = [...Object.values(mapOf(schema.patternProperties)), ...(others ? [others] : [])];
    const extra = extras.length > 1 ? { anyOf: extras } : extras[0];
    const needed = new Set(listOf(schema.required) as string[]);
    const declared = new Map(Object.entries(mapOf(schema.properties)));
    for (const name of needed) if (!declared.has(name)) declared.set(name, extra ?? true);

    // A bare `{ type: 'object' }` is how a tool says that it takes no arguments, but below the root it is a bag.
    const isBag = others === undefined && !schema.properties && place !== '$';
    if (isClosed && declared.size === 0 && (extra !== undefined || isBag)) {
      this.#refuse(place, 'is an open record. Use an array of key and value pairs');
    }

    const properties: JsonObject = {};
    const required: string[] = [];
    for (const [name, property] of declared) {
      const cycles = this.#cycles.length;
      const at = `${place}.${name}`;
      let converted = needed.has(name) ? this.#required(property, at) : this.#convert(property, at);
      if (!converted) continue;
      const closesCycle = this.#cycles.splice(cycles).length > 0;
      if (needed.has(name) && closesCycle) {
        converted = withNote(
          converted.$ref ? { anyOf: [converted] } : converted,
          'Always give this property.',
        );
      } else if (needed.has(name) || !hasOptionals) required.push(name);
      setField(properties, name, needed.has(name) || hasOptionals ? converted : orNull(converted));
    }
    if (isClosed || (others === false && extra === undefined))
      return { properties, required, additionalProperties: false };
    const additionalProperties = extra === undefined ? undefined : this.#convert(extra, `${place}.*`);
    return { properties, required, ...(additionalProperties && { additionalProperties }) };
  }

  #array(schema: JsonObject, own: JsonObject, place: string): JsonObject {
    const prefixItems = listOf(schema.prefixItems).map((item, index) =>
      this.#required(item, `${place}[${index}]`),
    );
    const isFull = typeof schema.maxItems === 'number' && schema.maxItems <= prefixItems.length;
    const endsThere = isFull || (prefixItems.length > 0 && schema.items === undefined);
    const rest = endsThere ? undefined : this.#convert(schema.items ?? true, `${place}[]`);
    const maxItems = prefixItems.length;
    if (!rest && !isFull) {
      own = this.#rules.keeps('maxItems', maxItems)
        ? { ...own, maxItems }
        : withNote(own, JSON.stringify({ maxItems }));
    }
    if (this.#rules.hasTuples)
      return { ...own, ...(maxItems > 0 && { prefixItems }), ...(rest && { items: rest }) };

    const kinds = new Map(
      [...prefixItems, ...(rest ? [rest] : [])].map((item) => [JSON.stringify(item), item]),
    );
    const [first = { type: 'null' }, ...more] = kinds.values();
    if (more.length === 0) return { ...own, items: first };
    return withNote({ ...own, items: { anyOf: [first, ...more] } }, JSON.stringify({ prefixItems }));
  }
}

const conversionsOf = byIdentity<JsonObject, Partial<Record<Dialect, JsonObject>>>(() => ({}));

/**
 * Restates an object-rooted schema as what a vendor's strict mode accepts, or throws `Invalid`. Constraints
 * that the vendor lacks move into descriptions, so the reply must still be validated against the original.
 */
export function toDialect(schema: JsonObject, dialect: Dialect): JsonObject {
  return (conversionsOf(schema)[dialect] ??= new Conversion(normalize(schema), dialect).run());
}
