import { listOf, mapOf, type Json, type JsonObject } from '../runtime/json.js';
import { canonical, jsonTypeOf, typesOf } from './keywords.js';
import { matcherOf } from './slow-checks.js';

export type Scalar = null | boolean | number | string;

/** Gives the branches of a value that must meet all of these schemas. */
export type Expand = (schemas: readonly Json[]) => readonly Branch[];

const TYPES = ['null', 'boolean', 'number', 'string', 'array', 'object'];

/** JSON Schema counts a string's length in code points. */
export const codePoints = (text: string): number =>
  text.length - (text.match(/[\ud800-\udbff][\udc00-\udfff]/g)?.length ?? 0);

/** A place in a value: the branches that it may meet, and whether a null there stands for "absent". */
export interface Slot {
  readonly branches: readonly Branch[];
  readonly isDeclared: boolean;
  readonly dropsNull: boolean;
}

/**
 * One way through a schema's unions, intersections and references: a list of schemas that all apply. It judges
 * one level of a value, and hands out the branches for the next, so nothing is ever looked at twice. It never
 * rejects a valid value, but does not know every keyword. Whatever tests a pattern may throw `TooSlow`.
 */
export class Branch {
  readonly schemas: readonly JsonObject[];
  readonly types: ReadonlySet<string>;
  /** What `enum` and `const` allow. */
  readonly members: readonly Json[] | undefined;
  readonly maxLength: number;
  readonly maxItems: number;
  readonly maxProperties: number;
  readonly hasUniqueItems: boolean;
  readonly #expand: Expand;
  readonly #required: readonly string[];
  readonly #minItems: number;
  readonly #minProperties: number;
  readonly #numberTests: ((value: number) => boolean)[] = [];
  readonly #stringTests: ((value: string) => boolean)[] = [];
  readonly #patterns: readonly (readonly [(name: string) => boolean, Json])[][];
  readonly #names: readonly Json[];
  readonly #tupleLength: number;
  readonly #items: Slot[] = [];
  /** Declared properties only: a model's own keys must not grow a cache. */
  readonly #properties = new Map<string, Slot>();

  constructor(schemas: readonly JsonObject[], expand: Expand) {
    const all = <T>(keyword: string): T[] =>
      schemas.map((schema) => schema[keyword]).filter((value) => value !== undefined) as T[];
    const lists = [...all<Json[]>('enum'), ...all<Json>('const').map((constant) => [constant])];
    const typeLists = schemas.map(typesOf).filter((types) => types !== undefined);
    const allows = (type: string): boolean =>
      typeLists.every((types) => types.includes(type) || (type === 'number' && types.includes('integer'))) &&
      lists.every((list) => list.some((member) => jsonTypeOf(member) === type));
    const texts = lists.map((list) => new Set(list.map(canonical)));

    this.schemas = schemas;
    this.types = new Set(TYPES.filter(allows));
    this.members = lists[0]?.filter((member) => texts.every((allowed) => allowed.has(canonical(member))));
    this.maxLength = Math.min(...all<number>('maxLength'));
    this.maxItems = Math.min(...all<number>('maxItems'));
    this.maxProperties = Math.min(...all<number>('maxProperties'));
    this.hasUniqueItems = all('uniqueItems').includes(true);
    this.#expand = expand;
    this.#required = all<string[]>('required').flat();
    this.#minItems = Math.max(0, ...all<number>('minItems'));
    this.#minProperties = Math.max(0, ...all<number>('minProperties'));
    this.#names = all('propertyNames');
    this.#tupleLength = Math.max(0, ...all<Json[]>('prefixItems').map((items) => items.length));
    this.#patterns = schemas.map(({ patternProperties }) =>
      Object.entries(mapOf(patternProperties)).map(
        ([pattern, schema]) => [matcherOf(pattern), schema] as const,
      ),
    );

    const numbers = this.#numberTests;
    if (typeLists.some((types) => !types.includes('number'))) numbers.push(Number.isInteger);
    for (const bound of all<number>('minimum')) numbers.push((value) => value >= bound);
    for (const bound of all<number>('maximum')) numbers.push((value) => value <= bound);
    for (const bound of all<number>('exclusiveMinimum')) numbers.push((value) => value > bound);
    for (const bound of all<number>('exclusiveMaximum')) numbers.push((value) => value < bound);
    const strings = this.#stringTests;
    for (const least of all<number>('minLength')) strings.push((text) => codePoints(text) >= least);
    for (const most of all<number>('maxLength')) strings.push((text) => codePoints(text) <= most);
    strings.push(...all<string>('pattern').map(matcherOf));
  }

  accepts(value: Scalar): boolean {
    if (!this.types.has(value === null ? 'null' : typeof value)) return false;
    if (this.members && !this.members.includes(value)) return false;
    if (typeof value === 'number') return this.#numberTests.every((test) => test(value));
    return typeof value !== 'string' || this.#stringTests.every((test) => test(value));
  }

  /** Whether an array whose items have all passed may end here. */
  closesArray(length: number): boolean {
    return length >= this.#minItems && length <= this.maxItems;
  }

  /** Whether an object whose fields have all passed may end here. `nulls` names fields that were set aside. */
  closesObject(fields: JsonObject, size: number, nulls?: ReadonlySet<string>): boolean {
    return (
      size + (nulls?.size ?? 0) >= this.#minProperties &&
      this.#required.every((name) => Object.hasOwn(fields, name) || nulls?.has(name))
    );
  }

  slot(step: string | number): Slot {
    if (typeof step === 'string') return this.#properties.get(step) ?? this.#property(step);
    return (this.#items[Math.min(step, this.#tupleLength)] ??= {
      branches: this.#expand(
        this.schemas.map(({ prefixItems, items }) => listOf(prefixItems)[step] ?? items ?? true),
      ),
      isDeclared: true,
      dropsNull: false,
    });
  }

  #property(name: string): Slot {
    const applying: Json[] = [];
    let isDeclared = false;
    for (const [index, { properties, additionalProperties }] of this.schemas.entries()) {
      const before = applying.length;
      if (Object.hasOwn(mapOf(properties), name)) applying.push(mapOf(properties)[name]!);
      isDeclared ||= applying.length > before;
      for (const [matches, schema] of this.#patterns[index]!) if (matches(name)) applying.push(schema);
      if (applying.length === before && additionalProperties !== undefined)
        applying.push(additionalProperties);
    }
    // Beside these keywords, a schema outside this branch may be the one that evaluates the property.
    if (
      applying.length === 0 &&
      !this.schemas.some((schema) => schema.anyOf ?? schema.if ?? schema.dependentSchemas)
    ) {
      applying.push(
        this.schemas.findLast((schema) => 'unevaluatedProperties' in schema)?.unevaluatedProperties ?? true,
      );
    }
    const isNamed =
      this.#names.length === 0 || this.#expand(this.#names).some((branch) => branch.accepts(name));
    const branches = isNamed ? this.#expand(applying) : [];
    const dropsNull =
      isDeclared && !this.#required.includes(name) && !branches.some((branch) => branch.accepts(null));
    const slot = { branches, isDeclared, dropsNull };
    if (isDeclared) this.#properties.set(name, slot);
    return slot;
  }
}
