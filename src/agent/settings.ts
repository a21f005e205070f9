import { budget, type Budget } from '../budget/budget.js';
import type { ProviderCore } from '../calls/dispatch.js';
import { providerName } from '../calls/provider-names.js';
import { providerCore } from '../calls/provider.js';
import { qualification, type Qualification } from '../calls/qualification.js';
import { commonRegistry, registryOwner } from '../calls/registry.js';
import { schemaInstruction } from '../model/instructions.js';
import { CHAT_OPTIONS } from '../calls/options.js';
import { messageReader } from '../model/read-messages.js';
import type { RequestMessage } from '../model/request.js';
import {
  callback,
  duration,
  field,
  integer,
  Invalid,
  list,
  oneOf,
  shape,
  string,
  within,
  type Check,
} from '../runtime/check.js';
import type { JsonObject } from '../runtime/json.js';
import { Owner } from '../runtime/owner.js';
import type { Principal } from '../runtime/principal.js';
import { storeParts, type StoreParts } from '../store/contract.js';
import type { ExecutorCore } from '../tools/executor-core.js';
import { createExecutorCore, executorCore } from '../tools/executor.js';
import type { AuditEvent, ToolErrorReport } from '../tools/outcome.js';
import { toolEntry } from '../tools/tool.js';
import type { OutputContext, RunContext } from './context.js';
import type { EndStrategy, ResumeRequest } from './options.js';
import { PLAIN_TEXT, planOutput, type OutputPlan } from './output-plan.js';
import { outputChoices } from './output.js';

const {
  temperature,
  topP,
  maxTokens,
  stop,
  reasoningEffort,
  toolChoice,
  parallelToolCalls,
  providerOptions,
} = CHAT_OPTIONS;
export const modelOptions = shape(
  {},
  { temperature, topP, maxTokens, stop, reasoningEffort, toolChoice, parallelToolCalls, providerOptions },
);

/** A value, or a function that gives one for each step or run. */
const orFunction =
  <T, Argument>(check: Check<T>): Check<T | ((argument: Argument) => unknown)> =>
  (value) =>
    typeof value === 'function' ? (value as (argument: Argument) => unknown) : check(value);

const agentOptions = shape(
  { provider: providerCore },
  {
    name: providerName,
    version: providerName,
    instructions: orFunction<string, RunContext>(string),
    modelOptions: orFunction<ReturnType<typeof modelOptions>, RunContext>(modelOptions),
    tools: list(toolEntry),
    executor: executorCore,
    audit: callback<(event: AuditEvent) => unknown>(),
    onToolError: callback<(report: ToolErrorReport) => unknown>(),
    filterTools: callback<(name: string, context: RunContext) => unknown>(),
    output: outputChoices,
    outputMode: oneOf('native', 'prompted', 'tool'),
    outputTemplate: callback<(schema: JsonObject) => string>(),
    validators: list(callback<(output: unknown, context: OutputContext) => unknown>()),
    endStrategy: oneOf('early', 'graceful', 'exhaustive'),
    budget: orFunction<Budget, Principal | undefined>(budget),
    qualifiedProvider: qualification,
    maxToolCalls: integer(0),
    maxOutputRetries: integer(0),
    maxOutputBytes: integer(1),
    timeoutMs: duration(),
    requestTimeoutMs: duration(),
    registry: registryOwner,
    store: storeParts,
    authorizeResume: callback<(request: ResumeRequest) => unknown>(),
    pauseTtlMs: integer(1),
    leaseMs: duration(100),
    maxStateBytes: integer(1),
  },
);

type Options = ReturnType<typeof agentOptions>;

const DEFAULTS = {
  name: 'agent',
  version: '1',
  endStrategy: 'graceful' as EndStrategy,
  validators: [] as NonNullable<Options['validators']>,
  maxToolCalls: 100,
  maxOutputRetries: 2,
  maxOutputBytes: 4 * 2 ** 20,
  timeoutMs: 30 * 60_000,
  requestTimeoutMs: Infinity,
  pauseTtlMs: 7 * 24 * 3_600_000,
  leaseMs: 15_000,
  maxStateBytes: 64 * 2 ** 20,
};

/** An agent's options, checked and complete. */
export type AgentSettings = Readonly<typeof DEFAULTS> &
  Pick<Options, 'instructions' | 'modelOptions' | 'filterTools' | 'budget' | 'authorizeResume'> & {
    readonly provider: ProviderCore;
    readonly qualifiedProvider?: Qualification;
    readonly owner: Owner;
    readonly executor: ExecutorCore | undefined;
    /** Whether callers pass a `host` to authenticate, and not a `principal`. */
    readonly authenticates: boolean;
    readonly store: StoreParts | undefined;
    readonly plan: OutputPlan;
    readonly readMessages: (messages: unknown) => RequestMessage[];
  };

function checkTools({ provider, executor, store, plan }: AgentSettings): void {
  if (!executor) return;
  if (!provider.capabilities.tools)
    throw within('provider', new Invalid("must declare the capability 'tools'", 'unsupported'));
  if (store !== executor.settings.store)
    throw within('store', new Invalid("must be the executor's store too. Pass it to createToolExecutor"));
  for (const { mayPause, definition } of executor.tools()) {
    if (plan.toolSources.has(definition.name))
      throw new Invalid(`has a tool named '${definition.name}', as an output tool is. Rename it`);
    if (mayPause && !store) {
      throw new Invalid(
        `needs a store, because '${definition.name}' can pause a run. Add \`store: await sqliteStore(db)\`, from 'sluice-ai/store'`,
      );
    }
  }
}

export const agentSettings: Check<AgentSettings> = (value) => {
  const options = agentOptions(value);
  const {
    provider,
    tools,
    executor: borrowed,
    output,
    audit,
    onToolError,
    store = borrowed?.settings.store,
  } = options;
  if (borrowed && (tools ?? audit ?? onToolError))
    throw new Invalid('has an executor, so give tools, audit and onToolError to that');

  const registries = [options.registry, provider.owner.registry, borrowed?.settings.owner.registry].filter(
    (each) => each !== undefined,
  );
  const owner = new Owner({
    name: options.name ?? DEFAULTS.name,
    parent: field('provider', () => commonRegistry(registries)),
  });
  const own = {
    registry: owner,
    ...(store && { store }),
    ...(audit && { audit }),
    ...(onToolError && { onToolError }),
  };
  const executor =
    borrowed ?? (tools?.length ? createExecutorCore((principal) => principal, { ...own, tools }) : undefined);
  const wishes = {
    mode: options.outputMode,
    template: options.outputTemplate ?? schemaInstruction,
    hasTools: executor !== undefined,
  };

  const settings: AgentSettings = {
    ...DEFAULTS,
    ...options,
    owner,
    executor,
    authenticates: borrowed !== undefined,
    store,
    plan: output ? planOutput(output, provider.capabilities, wishes) : PLAIN_TEXT,
    readMessages: messageReader(provider.capabilities, provider.limits),
  };
  checkTools(settings);
  return settings;
};
