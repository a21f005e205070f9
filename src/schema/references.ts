import { Invalid } from '../runtime/check.js';
import type { Json, JsonObject } from '../runtime/json.js';
import { subschemasOf } from './keywords.js';

/** A schema with an address. `$ref`s inside it are relative to that. */
interface Resource {
  readonly address: string;
  readonly schema: JsonObject;
  readonly anchors: Map<string, JsonObject>;
  readonly outer: Resource | undefined;
}

/** Gives relative ids such as TypeBox's `T0` something to be relative to. Nothing is ever fetched. */
const BASE = 'schema:/';

const addressOf = (reference: string, base: string): string =>
  reference === '' ? base : URL.canParse(reference, base) ? new URL(reference, base).href : reference;

/** The steps of a JSON Pointer. */
export const stepsOf = (pointer: string): string[] =>
  pointer
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));

function follow(schema: Json | undefined, pointer: string): Json | undefined {
  for (const step of stepsOf(pointer)) {
    if (typeof schema !== 'object' || schema === null || !Object.hasOwn(schema, step)) return undefined;
    schema = (schema as JsonObject)[step];
  }
  return schema;
}

function decoded(fragment: string): string {
  try {
    return decodeURIComponent(fragment);
  } catch {
    // zod writes ids into pointers unescaped, so a `%` may stand for itself.
    return fragment;
  }
}

/** Indexes `root`, and returns the function that finds what the `$ref` of a schema inside it means. */
export function referencesIn(root: JsonObject): (holder: JsonObject, reference: string) => Json {
  const top: Resource = { address: BASE, schema: root, anchors: new Map(), outer: undefined };
  const byAddress = new Map<string, Resource>();
  const ambiguous = new Set<string>();
  const homes = new Map<JsonObject, Resource>();

  function index(schema: JsonObject, home: Resource): void {
    const [id, draft7Anchor] = typeof schema.$id === 'string' ? schema.$id.split('#') : [];
    if (id) {
      home = { address: addressOf(id, home.address), schema, anchors: new Map(), outer: home };
      const namesake = byAddress.get(home.address)?.schema;
      if (namesake && JSON.stringify(namesake) !== JSON.stringify(schema)) ambiguous.add(home.address);
      byAddress.set(home.address, home);
    }
    for (const anchor of [schema.$anchor, draft7Anchor]) {
      if (typeof anchor === 'string') home.anchors.set(anchor, schema);
    }
    homes.set(schema, home);
    for (const subschema of subschemasOf(schema)) index(subschema, home);
  }
  index(root, top);

  /** TypeBox repeats an `$id` wherever its schema is used, so one that encloses the reference comes first. */
  function resourceAt(address: string, from: Resource | undefined): Resource | undefined {
    while (from && from.address !== address) from = from.outer;
    if (!from && ambiguous.has(address)) throw new Invalid('has two different schemas with the same $id');
    return from ?? byAddress.get(address);
  }

  return (holder, reference) => {
    const home = homes.get(holder) ?? top;
    const [path = '', fragment = ''] = reference.split('#');
    const resource = resourceAt(addressOf(path, home.address), home);
    const isPointer = fragment === '' || fragment.startsWith('/');
    const target = isPointer ? follow(resource?.schema, decoded(fragment)) : resource?.anchors.get(fragment);
    if (target === undefined) {
      throw new Invalid('has a $ref to something that it does not contain. Remote schemas are never fetched');
    }
    return target;
  };
}
