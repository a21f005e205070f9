import { Ajv2020, type ErrorObject, type Format, type ValidateFunction } from 'ajv/dist/2020.js';
import { Invalid } from '../runtime/check.js';
import { clip } from '../runtime/clip.js';
import { mapOf, type Json, type JsonObject } from '../runtime/json.js';
import { formatsFor } from './formats.js';
import { canonical, everySchemaIn, toRegExp } from './keywords.js';
import { stepsOf } from './references.js';
import { tooLarge } from './size.js';
import { trialFor } from './slow-checks.js';
import { isSureToCompile } from './sure-to-compile.js';
import { rejection, type Verdict } from './verdict.js';

/** Ajv's own compare objects pair by pair, and call a field named `valueOf` or `toString`. */
function replaceEquality(ajv: Ajv2020): void {
  const define = <T>(keyword: string, message: string, compile: (setting: T) => (value: Json) => boolean) =>
    ajv.removeKeyword(keyword).addKeyword({ keyword, compile, errors: false, error: { message } });
  const among = (members: Json[]) => {
    const scalars = new Set(members);
    const texts = new Set(members.filter((member) => typeof member === 'object').map(canonical));
    return (value: Json) =>
      scalars.has(value) || (typeof value === 'object' && texts.size > 0 && texts.has(canonical(value)));
  };
  define('enum', 'must be one of', among);
  define('const', 'must be', (member: Json) => among([member]));
  define(
    'uniqueItems',
    'must not have duplicate items',
    (unique: boolean) => (value: Json) =>
      !unique || !Array.isArray(value) || new Set(value.map(canonical)).size === value.length,
  );
}

/** An Ajv keeps all that it has compiled, so each schema gets its own, which is collected with it. */
function build(schema: JsonObject, formats: Record<string, Format>, allErrors: boolean): ValidateFunction {
  const ajv = new Ajv2020({
    allErrors,
    formats,
    // Gemini's, which asserts nothing.
    keywords: ['propertyOrdering'],
    // Inlining copies a target's code to each of its references, which is quadratic.
    inlineRefs: false,
    loopRequired: 8,
    meta: false,
    validateSchema: false,
    logger: false,
    verbose: true,
    ownProperties: true,
    strictTypes: false,
    strictTuples: false,
    allowMatchingProperties: true,
    // In binary floating point, 19.99 is no exact multiple of 0.01.
    multipleOfPrecision: 9,
    code: {
      optimize: false,
      regExp: Object.assign((pattern: string) => toRegExp(pattern), { code: 'toRegExp' }),
    },
  });
  replaceEquality(ajv);
  return ajv.compile(schema);
}

let metaValidator: Ajv2020 | undefined;

function checkAgainstMetaSchema(schema: JsonObject): void {
  metaValidator ??= new Ajv2020({ logger: false });
  if (metaValidator.validateSchema(schema) === true) return;
  throw new Error(metaValidator.errorsText(metaValidator.errors?.slice(0, 1), { dataVar: '#' }));
}

const SMALL = { nodes: 1000, depth: 6 };

/** Finding every fault tries all branches of nested unions to the end, which only a small value can afford. */
function isSmall(root: Json): boolean {
  let nodes = 0;
  const fits = (value: Json, depth: number): boolean =>
    ++nodes <= SMALL.nodes &&
    (typeof value !== 'object' ||
      value === null ||
      (depth < SMALL.depth && Object.values(value).every((inner) => fits(inner, depth + 1))));
  return fits(root, 0);
}

function explain(error: ErrorObject, value: Json | undefined): { steps: PropertyKey[]; message: string } {
  const steps: PropertyKey[] = [];
  for (const step of stepsOf(error.instancePath)) {
    steps.push(Array.isArray(value) ? Number(step) : step);
    value = (value as JsonObject)[step];
  }
  const { keyword, params, schema, message = 'is not valid' } = error;
  const extra: unknown = params.additionalProperty ?? params.unevaluatedProperty;
  if (typeof extra === 'string') return { steps: [...steps, extra], message: 'is not an allowed property' };
  const listsValues = keyword === 'enum' || keyword === 'const';
  return { steps, message: listsValues ? `${message} ${JSON.stringify(schema)}` : message };
}

/** Compiles a normal schema, or throws `Invalid`. The validator may throw `TooSlow`. */
export function ajvValidator(schema: JsonObject): (value: Json) => Verdict {
  const schemas = everySchemaIn(schema);
  if (schemas.some(({ properties }) => Object.hasOwn(mapOf(properties), '__proto__'))) {
    // Ajv would leave it unchecked.
    throw new Invalid('has a property called __proto__', 'unsupported');
  }
  const formats = formatsFor(schemas);
  let quick: ValidateFunction | undefined;
  let thorough: ValidateFunction | undefined;
  try {
    checkAgainstMetaSchema(schema);
    if (!isSureToCompile(schemas)) quick = build(schema, formats, false);
  } catch (thrown) {
    // Width and depth that are each within their limit can still fill the stack together.
    if (thrown instanceof RangeError)
      throw tooLarge('too many properties, branches and references inside one another');
    throw new Invalid(`is not a valid JSON Schema (${clip((thrown as Error).message, 200)})`);
  }

  return (value) => {
    const trial = trialFor(schema);
    let judge = (quick ??= build(schema, formats, false));
    try {
      if (trial(quick, value)) return { ok: true, value };
      if (isSmall(value)) trial((judge = thorough ??= build(schema, formats, true)), value);
      return rejection(judge.errors ?? [], (error) => explain(error, value));
    } finally {
      // The errors hold the value, which must not stay alive in a cached validator.
      quick.errors = judge.errors = null;
    }
  };
}
