import { argumentsSchema, toolName } from '../calls/options.js';
import type { RequestTool } from '../model/request.js';
import {
  anything,
  boolean,
  callback,
  duration,
  field,
  Invalid,
  lookUp,
  oneOf,
  readOptions,
  shape,
  string,
  within,
  type Check,
} from '../runtime/check.js';
import type { Principal } from '../runtime/principal.js';
import { compileSchema, type CompiledSchema } from '../schema/compile.js';
import type { Infer, Schema } from '../schema/schema.js';

/** What a tool's callbacks are told. None of it comes from the model. */
export interface ToolContext<Deps = unknown> {
  readonly principal: Principal;
  /** The id that the outcome and the audit have too. */
  readonly executionId: string;
  /** Pass it to the service that has the effect. In a run it is the same for every execution of one call. */
  readonly idempotencyKey: string;
  /** Aborted by a cancel, the deadline or a close. */
  readonly signal: AbortSignal;
  /** What the tool declared. */
  readonly sideEffect: boolean;
  /** What the host passed to the agent's run, or to `execute`. */
  readonly deps: Deps;
}

/** Who runs a call: the handler at once, the handler once someone approves, or something outside. */
export type ExecutionMode = 'immediate' | 'requires-approval' | 'external';

type Permission<Args, Deps> = (context: ToolContext<Deps>, args: Args) => boolean | PromiseLike<boolean>;

/** What `defineTool` takes. */
export interface ToolSpec<Name extends string, S extends Schema, Result, Deps> {
  readonly name: Name;
  readonly description: string;
  /** The arguments. The root must be an object. */
  readonly schema: S;
  /** Whether the handler changes anything. If it does and it breaks off, the outcome is `uncertain`. */
  readonly sideEffect: boolean;
  /** Only `true` allows the call. It must have no effect of its own. */
  readonly authorize: Permission<Infer<S>, Deps>;
  /** Makes `reauthorize` required. */
  readonly privileged?: boolean | undefined;
  /** Checks fresh proof, just before the handler. */
  readonly reauthorize?: Permission<Infer<S>, Deps> | undefined;
  /** Returns plain JSON or nothing. Only a tool that is always `external` can do without one. */
  readonly handler?:
    | ((context: ToolContext<Deps>, args: Infer<S>) => Result | PromiseLike<Result>)
    | undefined;
  /** Any mode but `immediate` pauses an agent's run. Outside a run, such a call is denied. */
  readonly execution?: ExecutionMode | ((args: Infer<S>) => ExecutionMode) | undefined;
  /** In a run, it starts after the calls before it have ended, and ends before those after it start. */
  readonly sequential?: boolean | undefined;
  /** A deadline in place of the executor's. */
  readonly timeoutMs?: number | undefined;
}

declare const TYPES: unique symbol;

/** A checked tool, ready to register. It is also a definition that a provider's `tools` option takes. */
export interface Tool<Name extends string = string, Result = unknown, Deps = never> {
  readonly name: Name;
  readonly description: string;
  /** Its JSON Schema. */
  readonly schema: object;
  readonly [TYPES]?: (deps: Deps) => Result;
}

type Callback = (context: ToolContext, args: unknown) => unknown;

/** A tool as the executor holds it. */
export interface ToolEntry {
  readonly definition: RequestTool & { readonly description: string };
  /** The definition that hosts get. It is a copy, so nothing they do to it changes what an agent sends. */
  readonly shown: Tool;
  readonly compiled: CompiledSchema;
  readonly sideEffect: boolean;
  readonly sequential: boolean;
  readonly mayPause: boolean;
  readonly timeoutMs: number | undefined;
  readonly authorize: Callback;
  readonly reauthorize: Callback | undefined;
  readonly handler: Callback | undefined;
  readonly modeOf: (args: unknown) => ExecutionMode;
}

const mode = oneOf('immediate', 'requires-approval', 'external');

const spec = shape(
  {
    name: toolName,
    description: string,
    schema: anything,
    sideEffect: boolean,
    authorize: callback<Callback>(),
  },
  {
    privileged: boolean,
    reauthorize: callback<Callback>(),
    handler: callback<Callback>(),
    execution: (value: unknown) =>
      typeof value === 'function' ? (value as (args: unknown) => unknown) : mode(value),
    sequential: boolean,
    timeoutMs: duration(),
  },
);

const entryOf: Check<ToolEntry> = (value) => {
  const given = spec(value);
  const {
    name,
    description,
    sideEffect,
    authorize,
    reauthorize,
    handler,
    timeoutMs,
    execution = 'immediate',
    sequential = false,
  } = given;
  if (given.privileged && !reauthorize)
    throw within('reauthorize', new Invalid('is required of a privileged tool'));
  if (!handler && execution !== 'external') throw within('handler', new Invalid('is required'));
  const compiled = field('schema', () => compileSchema(given.schema));
  const definition = Object.freeze({
    name,
    description,
    schema: field('schema', () => argumentsSchema(compiled.jsonSchema)),
  });
  const modeOf = typeof execution === 'function' ? (args: unknown) => mode(execution(args)) : () => execution;
  const shown = Object.freeze(structuredClone(definition));
  return {
    definition,
    shown,
    compiled,
    sideEffect,
    sequential,
    mayPause: execution !== 'immediate',
    timeoutMs,
    authorize,
    reauthorize,
    handler,
    modeOf,
  };
};

const entries = new WeakMap<object, ToolEntry>();

/** Checks a tool and compiles its schema. The types of its arguments and its result are inferred. */
export function defineTool<const Name extends string, S extends Schema, Result = unknown, Deps = unknown>(
  tool: ToolSpec<Name, S, Result, Deps>,
): Tool<Name, Awaited<Result>, Deps> {
  const entry = readOptions(entryOf, tool, 'defineTool');
  entries.set(entry.shown, entry);
  return entry.shown as Tool<Name, Awaited<Result>, Deps>;
}

export const toolEntry: Check<ToolEntry> = lookUp(entries, 'a tool made by defineTool');
