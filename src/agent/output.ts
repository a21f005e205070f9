import {
  anything,
  callback,
  field,
  Invalid,
  isRecord,
  matching,
  readOptions,
  record,
  shape,
  string,
  type Check,
} from '../runtime/check.js';
import { clip } from '../runtime/clip.js';
import { compileSchema, type CompiledSchema } from '../schema/compile.js';
import type { Infer, Schema } from '../schema/schema.js';
import { MAX_SAFE_MESSAGE } from '../tools/outcome.js';
import type { OutputContext } from './context.js';

/** Sends the model back to mend its output. Return or throw one from a validator or an output function. */
export class OutputRetry extends Error {
  override readonly name = 'OutputRetry';

  /** The model reads the message, so it should say what to change, and nothing secret. */
  constructor(message = '') {
    // Vendors refuse a blank message.
    super(clip(message, MAX_SAFE_MESSAGE).trim() || 'The answer was refused. Give another.');
  }
}

/** What `defineOutput` takes. */
export interface OutputDefinition<S extends Schema, Final, Deps> {
  readonly schema: S;
  /** Tells the model when to choose it. */
  readonly description?: string | undefined;
  /** The output function. It runs last, after the validators and the turn's tools, and returns the run's output. */
  readonly finish?:
    | ((
        value: Infer<S>,
        context: OutputContext<Deps>,
      ) => Final | OutputRetry | PromiseLike<Final | OutputRetry>)
    | undefined;
}

declare const TYPES: unique symbol;

/** An output with a description or an output function. */
export interface OutputChoice<Parsed = unknown, Final = unknown> {
  readonly [TYPES]: { readonly parsed: Parsed; readonly final: Final };
}

/** One schema, or several by name, of which the model picks one. */
export type OutputSpec =
  | Schema
  | OutputChoice
  | { readonly choices: Readonly<Record<string, Schema | OutputChoice>> };

type Stage = 'parsed' | 'final';
type ValueOf<C, At extends Stage> = C extends OutputChoice ? C[typeof TYPES][At] : Infer<C>;

/** An agent's output by its name, as a union that narrows on `outputName`. */
export type Answer<Output, At extends Stage = 'final'> = [Output] extends [undefined]
  ? { readonly outputName: 'text'; readonly output: string }
  : Output extends { readonly choices: infer Choices }
    ? {
        [Name in keyof Choices]: { readonly outputName: Name; readonly output: ValueOf<Choices[Name], At> };
      }[keyof Choices]
    : { readonly outputName: 'result'; readonly output: ValueOf<Output, At> };

/** A choice as a run holds it. */
export interface Choice {
  readonly name: string;
  readonly compiled: CompiledSchema;
  readonly description: string | undefined;
  readonly finish: ((value: unknown, context: OutputContext) => unknown) | undefined;
}

const definition = shape(
  { schema: compileSchema },
  { description: string, finish: callback<NonNullable<Choice['finish']>>() },
);
const defined = new WeakMap<object, ReturnType<typeof definition>>();

/** Gives an output a description, or a function that makes the final value of it. */
export function defineOutput<S extends Schema, Final = Infer<S>, Deps = unknown>(
  output: OutputDefinition<S, Final, Deps>,
): OutputChoice<Infer<S>, Exclude<Final, OutputRetry>> {
  const choice = Object.freeze({});
  defined.set(choice, readOptions(definition, output, 'defineOutput'));
  return choice as OutputChoice<Infer<S>, Exclude<Final, OutputRetry>>;
}

function choiceOf(name: string, value: unknown): Choice {
  const { schema, description, finish } = defined.get(value as object) ?? { schema: compileSchema(value) };
  return { name, compiled: schema, description, finish };
}

const choiceName = matching(
  /^[A-Za-z][\w-]{0,47}$/,
  "named with 1 to 48 letters, digits, '_' or '-', led by a letter",
);
const named = shape({ choices: anything });

export const outputChoices: Check<Choice[]> = (value) => {
  if (!isRecord(value) || !('choices' in value)) return [choiceOf('result', value)];
  const { choices } = named(value);
  return field('choices', () => {
    const entries = Object.entries(record(choices));
    if (entries.length === 0) throw new Invalid('must have a choice');
    return entries.map(([name, each]) => field(name, () => choiceOf(choiceName(name), each)));
  });
};
