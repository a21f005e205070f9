import { budget, type Budget } from '../budget/budget.js';
import {
  abortSignal,
  anything,
  boolean,
  duration,
  integer,
  Invalid,
  isRecord,
  list,
  matching,
  nonEmpty,
  number,
  oneOf,
  read,
  shape,
  string,
  within,
  type Check,
} from '../runtime/check.js';
import { jsonObject, type JsonObject } from '../runtime/json.js';
import { byIdentity } from '../schema/keywords.js';
import { normalize } from '../schema/normalize.js';
import { jsonSchemaOf, type Schema } from '../schema/schema.js';
import { freeze } from '../schema/snapshot.js';
import { inlineRoot } from '../schema/wrap-root.js';
import type { Capabilities } from '../model/capabilities.js';
import { cacheMark } from '../model/content.js';
import type { CacheMark } from '../model/messages.js';
import type { ReasoningEffort, ToolChoice } from '../model/request.js';

/** A tool that the model may ask for. A provider never runs one. */
export interface ToolDefinition {
  readonly name: string;
  readonly description?: string | undefined;
  /** The tool's arguments. The root must be an object. */
  readonly schema: Schema;
  /** Asks the vendor to enforce the schema, which must then keep to the subset that the vendor allows. */
  readonly strict?: boolean | undefined;
  readonly cache?: CacheMark | undefined;
}

/** The form that an answer must take. */
export interface OutputOption<S extends Schema = Schema> {
  readonly schema: S;
  /** What the vendor calls the schema: `output` unless set. */
  readonly name?: string | undefined;
}

/** The options of one call. Any other field is refused. */
export interface ChatOptions {
  readonly signal?: AbortSignal | undefined;
  /** A deadline for this call, if shorter than the provider's. */
  readonly timeoutMs?: number | undefined;
  /** A bound on this reply, if smaller than the provider's. */
  readonly maxResponseBytes?: number | undefined;
  readonly temperature?: number | undefined;
  readonly topP?: number | undefined;
  /** The most tokens to generate, thinking included. */
  readonly maxTokens?: number | undefined;
  /** Text at which the model stops. */
  readonly stop?: string | readonly string[] | undefined;
  readonly reasoningEffort?: ReasoningEffort | undefined;
  readonly tools?: readonly ToolDefinition[] | undefined;
  readonly toolChoice?: ToolChoice | undefined;
  /** Whether the model may ask for several tools in one turn. */
  readonly parallelToolCalls?: boolean | undefined;
  /** The vendor's own fields, merged into the body. They cannot replace the model, messages, stream flag or cap. */
  readonly providerOptions?: Readonly<Record<string, unknown>> | undefined;
  /** Asks for JSON that fits a schema. `chatResult` validates it and sets `data`; a stream makes no such claim. */
  readonly output?: OutputOption | undefined;
  /** Bounds what the call may spend, retries and fallbacks included. Its result or error then has a `ledger`. */
  readonly budget?: Budget | undefined;
  /** The caller's id for tracing, sent as `X-Client-Request-Id`. */
  readonly requestId?: string | undefined;
}

/** The names that all four protocols accept. */
export const toolName = matching(
  /^[A-Za-z_][\w-]{0,63}$/,
  "1 to 64 letters, digits, '_' or '-', led by a letter or '_'",
);

export const requestId = matching(/^[!-~](?:[ -~]{0,510}[!-~])?$/, '1 to 512 printable ASCII characters');

export const outputName = matching(/^[\w-]{1,64}$/, "1 to 64 letters, digits, '_' or '-'");

const inlined = byIdentity((schema: JsonObject) => freeze(inlineRoot(normalize(schema))));

export const argumentsSchema: Check<JsonObject> = (value) => {
  const given = jsonSchemaOf(value);
  const schema = '$ref' in given ? inlined(given) : given;
  if (schema.type !== 'object') throw new Invalid("must describe an object: its root needs type 'object'");
  return schema;
};

const stopSequences = list(nonEmpty);
const namedChoice = shape({ name: toolName });
const choiceMode = oneOf('auto', 'none', 'required');

/** The checks of the options that shape a request, for callers that take more options than a provider. */
export const CHAT_OPTIONS = {
  signal: abortSignal,
  timeoutMs: duration(),
  maxResponseBytes: integer(1),
  temperature: number(0, 2),
  topP: number(0, 1),
  maxTokens: integer(1),
  stop: (value: unknown): string[] => (typeof value === 'string' ? [nonEmpty(value)] : stopSequences(value)),
  reasoningEffort: oneOf('none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'),
  tools: list(
    shape(
      { name: toolName, schema: argumentsSchema },
      { description: string, strict: boolean, cache: cacheMark },
    ),
  ),
  toolChoice: (value: unknown): ToolChoice => (isRecord(value) ? namedChoice(value) : choiceMode(value)),
  parallelToolCalls: boolean,
  providerOptions: jsonObject,
  requestId,
  budget,
  output: shape({ schema: anything as Check<Schema> }, { name: outputName }),
};

const chatOptions = shape({}, CHAT_OPTIONS);

export type CheckedOptions = ReturnType<typeof chatOptions>;

function checkTools(options: CheckedOptions, declared: Capabilities): void {
  const { tools = [], toolChoice } = options;
  const names = new Set(tools.map((tool) => tool.name));
  if (names.size < tools.length) throw within('tools', new Invalid('has two tools of one name'));
  if (
    typeof toolChoice === 'object'
      ? !names.has(toolChoice.name)
      : toolChoice === 'required' && names.size === 0
  ) {
    throw within('toolChoice', new Invalid('demands a tool that is not in options.tools'));
  }
  if (names.size > 0 && declared.tools !== true) {
    throw within(
      'tools',
      new Invalid("needs the capability 'tools', which this provider does not declare", 'unsupported'),
    );
  }
}

/** Checks and copies a call's options. */
export function readChatOptions(options: unknown, declared: Capabilities): CheckedOptions {
  if (options === undefined) return {};
  const check: Check<CheckedOptions> = (value) => {
    const checked = chatOptions(value);
    if (checked.tools || checked.toolChoice) checkTools(checked, declared);
    if (checked.output && !declared.jsonOutput) {
      throw within(
        'output',
        new Invalid("needs the capability 'jsonOutput', which this provider does not declare", 'unsupported'),
      );
    }
    // Vendors refuse an empty list, and a choice among no tools.
    if (checked.stop?.length === 0) delete checked.stop;
    if (checked.tools?.length) return checked;
    const { tools: _tools, toolChoice: _choice, parallelToolCalls: _parallel, ...rest } = checked;
    return rest;
  };
  return read(check, options, 'options', 'invalid_request');
}
