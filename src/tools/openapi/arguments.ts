import { field, Invalid, isRecord, list, oneOf, record, string } from '../../runtime/check.js';
import type { Json, JsonObject } from '../../runtime/json.js';
import { compileSchema } from '../../schema/compile.js';
import type { Allowance } from './allowance.js';
import type { Fields, OpenApiDocument } from './document.js';
import type { Listed } from './listing.js';
import { assignNames } from './names.js';
import { Translator } from './translator.js';

/** Where one argument goes in the HTTP request. */
export type OpenApiPlacement =
  | { readonly in: 'body'; readonly mediaType: string }
  | {
      readonly in: 'path' | 'query';
      /** The parameter's name on the wire, which the argument's may differ from. */
      readonly name: string;
      /** How an array or an object is written, with OpenAPI's defaults filled in. */
      readonly style: string;
      readonly explode: boolean;
      /** If it has one, the value is written in this type and not by its style. */
      readonly mediaType?: string;
    };

/** What an operation takes. */
export interface OpenApiArguments {
  /** A JSON Schema with an object at its root, and no reference out of itself. */
  readonly schema: JsonObject;
  /** For each property of the schema, where it goes. */
  readonly placements: Readonly<Record<string, OpenApiPlacement>>;
  /** The header and cookie parameters. They can carry identity, so the model is not offered them. */
  readonly hostParameters: readonly {
    readonly in: 'header' | 'cookie';
    readonly name: string;
    readonly required: boolean;
  }[];
}

type Parameter = Fields & { readonly name: string; readonly in: ReturnType<typeof location> };

interface Argument {
  readonly wanted: string;
  readonly place: string;
  readonly required: boolean;
  readonly description: unknown;
  readonly schema: unknown;
  readonly placement: OpenApiPlacement;
}

const location = oneOf('path', 'query', 'header', 'cookie');
const JSON_TYPE = /^application\/([\w.-]+\+)?json\s*(;|$)/i;

/** The path's parameters, overridden by the operation's. */
function parametersOf(document: OpenApiDocument, listed: Listed, allowance: Allowance): Parameter[] {
  const variables = new Set(
    Array.from(listed.operation.path.matchAll(/\{([^{}]+)\}/g), (match) => match[1]!),
  );
  const parameter = (value: unknown): Parameter => {
    const fields = document.resolve(value);
    const name = field('name', () => string(fields.name));
    allowance.visit(name);
    return { ...fields, name, in: field('in', () => location(fields.in)) };
  };
  const holders = [...document.chain(listed.pathItem)].toReversed().concat(listed.fields);
  const all = [
    // A variable that nobody declared still has to be filled in.
    ...Array.from(variables, (name) => parameter({ name, in: 'path', schema: { type: 'string' } })),
    ...holders.flatMap(({ parameters }) => field('parameters', () => list(parameter)(parameters ?? []))),
  ].filter((each) => each.in !== 'path' || variables.has(each.name));
  return [...new Map(all.map((each) => [`${each.in} ${each.name}`, each])).values()];
}

const schemaOfMedia = (media: unknown): unknown => field('content', () => record(media ?? {}).schema);

function fromParameter(parameter: Parameter, where: 'path' | 'query'): Argument {
  const { name, description, content, explode } = parameter;
  const style = typeof parameter.style === 'string' ? parameter.style : where === 'path' ? 'simple' : 'form';
  const [mediaType, media] = Object.entries(field('content', () => record(content ?? {})))[0] ?? [];
  return {
    wanted: name,
    place: `${where} ${name}`,
    required: where === 'path' || parameter.required === true,
    description,
    schema: parameter.schema ?? schemaOfMedia(media),
    placement: {
      in: where,
      name,
      style,
      explode: typeof explode === 'boolean' ? explode : style === 'form',
      ...(mediaType && { mediaType }),
    },
  };
}

function fromBody(document: OpenApiDocument, { fields, operation }: Listed): Argument[] {
  if (fields.requestBody === undefined) return [];
  const { content, description, required } = document.resolve(fields.requestBody);
  const offered = field('content', () => record(content));
  const types = Object.keys(offered);
  const type =
    ['application/json', ...types].find((each) => each in offered && JSON_TYPE.test(each)) ??
    types.find((each) => each === '*/*');
  if (type === undefined) {
    // Generators give reads an empty form.
    if (required !== true && ['GET', 'HEAD', 'DELETE'].includes(operation.method)) return [];
    throw new Invalid('has no JSON media type', 'unsupported');
  }
  const placement = { in: 'body', mediaType: type === '*/*' ? 'application/json' : type } as const;
  return [
    {
      wanted: 'body',
      place: 'body',
      required: required === true,
      description,
      schema: schemaOfMedia(offered[type]),
      placement,
    },
  ];
}

/** Where two want one name, parameters are told apart by their location, which a model can make sense of. */
function namesOf(all: readonly Argument[]): string[] {
  const counts = new Map<string, number>();
  for (const { wanted } of all) counts.set(wanted, (counts.get(wanted) ?? 0) + 1);
  return assignNames(
    all.map(({ wanted, place }) => ({ wanted: counts.get(wanted) === 1 ? wanted : place, place })),
  );
}

/** The arguments of an approved operation, or throws `Invalid`. */
export function argumentsOf(
  document: OpenApiDocument,
  listed: Listed,
  allowance: Allowance,
): OpenApiArguments {
  const all: Argument[] = [];
  const hostParameters: OpenApiArguments['hostParameters'][number][] = [];
  for (const parameter of parametersOf(document, listed, allowance)) {
    const { in: where, name, required } = parameter;
    if (where === 'path' || where === 'query') all.push(fromParameter(parameter, where));
    else hostParameters.push(Object.freeze({ in: where, name, required: required === true }));
  }
  all.push(...field('requestBody', () => fromBody(document, listed)));

  const translator = new Translator(document, allowance);
  const names = namesOf(all);
  const byName = <T>(valueOf: (argument: Argument) => T): Record<string, T> =>
    Object.fromEntries(names.map((name, index) => [name, field(name, () => valueOf(all[index]!))]));
  const properties = byName(({ schema, description }): Json => {
    const translated = translator.translate(schema ?? {});
    return isRecord(translated) && typeof description === 'string'
      ? { ...translated, description: allowance.copy(description) }
      : translated;
  });
  const required = names.filter((_, index) => all[index]!.required);
  const $defs = translator.definitions();

  return {
    // Compiled now, so that `defineTool` cannot fail with half of the tools registered.
    schema: compileSchema({ type: 'object', properties, required, additionalProperties: false, $defs })
      .jsonSchema,
    placements: Object.freeze(byName(({ placement }) => Object.freeze(placement))),
    hostParameters: Object.freeze(hostParameters),
  };
}
