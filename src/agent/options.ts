import type { Budget } from '../budget/budget.js';
import type { Provider } from '../calls/provider.js';
import type { Qualification } from '../calls/qualification.js';
import type { Registry } from '../calls/registry.js';
import type { Message } from '../model/messages.js';
import type { ChatOptions } from '../calls/options.js';
import type { JsonObject } from '../runtime/json.js';
import type { Principal } from '../runtime/principal.js';
import type { DurableStore } from '../store/contract.js';
import type { ToolExecutor } from '../tools/executor.js';
import type { AuditEvent, ToolErrorReport } from '../tools/outcome.js';
import type { Tool } from '../tools/tool.js';
import type { OutputContext, RunContext } from './context.js';
import type { OutputMode } from './output-plan.js';
import type { Answer, OutputRetry } from './output.js';
import type { PendingMessageQueue } from './pending.js';

type Awaitable<T> = T | PromiseLike<T>;

/** What becomes of ordinary calls beside an output: none run, those before it run, or all run. */
export type EndStrategy = 'early' | 'graceful' | 'exhaustive';

/** The settings of a model that an agent passes on. */
export type ModelOptions = Pick<
  ChatOptions,
  | 'temperature'
  | 'topP'
  | 'maxTokens'
  | 'stop'
  | 'reasoningEffort'
  | 'toolChoice'
  | 'parallelToolCalls'
  | 'providerOptions'
>;

/** Returns the output, changed or not, nothing to keep it, or an `OutputRetry`. In a stream it sees snapshots too. */
export type OutputValidator<Value, Deps = unknown> = (
  output: Value,
  context: OutputContext<Deps>,
) => Awaitable<Value | OutputRetry | void>;

/** Someone other than a run's initiator, of the same tenant, asks to resume or cancel it. */
export interface ResumeRequest {
  readonly runId: string;
  readonly action: 'resume' | 'cancel';
  readonly principal: Principal;
  readonly initiator: Principal;
  readonly signal: AbortSignal;
}

/** The options of `createAgent`. docs/limits.md has the defaults. */
export interface AgentOptions<Output, Deps, Host> {
  /** Borrowed, as `executor` is: closing the agent closes neither. */
  readonly provider: Provider;
  /** Keeps apart the runs of agents that share a store. */
  readonly name?: string | undefined;
  /** A stored run resumes only on the version that started it. */
  readonly version?: string | undefined;
  /** Sent as system text with each request, and not kept in the history. */
  readonly instructions?: string | ((context: RunContext<Deps>) => Awaitable<string>) | undefined;
  readonly modelOptions?: ModelOptions | ((context: RunContext<Deps>) => Awaitable<ModelOptions>) | undefined;
  /** Runs then take a `principal`. */
  readonly tools?: readonly Tool<string, unknown, Deps>[] | undefined;
  readonly audit?: ((event: AuditEvent) => unknown) | undefined;
  readonly onToolError?: ((report: ToolErrorReport) => unknown) | undefined;
  /** In place of `tools`. Runs then take a `host`, which it authenticates. */
  readonly executor?: Pick<ToolExecutor<Host>, 'definitions'> & { session(host: Host): unknown };
  /** Says at each step whether the model is offered a tool. A call of one that was not offered is not run. */
  readonly filterTools?: ((name: string, context: RunContext<Deps>) => Awaitable<boolean>) | undefined;
  /** A schema, a `defineOutput`, or `{ choices }` of either. Without it the output is text. */
  readonly output?: Output;
  /** The best that the provider declares, unless set. */
  readonly outputMode?: OutputMode | undefined;
  /** Words the instruction of the mode `prompted`. */
  readonly outputTemplate?: ((schema: JsonObject) => string) | undefined;
  readonly validators?:
    | readonly OutputValidator<Answer<NoInfer<Output>, 'parsed'>['output'], Deps>[]
    | undefined;
  readonly endStrategy?: EndStrategy | undefined;
  /** The budget of each run. A function can give each tenant its own account. */
  readonly budget?: Budget | ((principal: Principal) => Budget) | undefined;
  readonly qualifiedProvider?: Qualification | undefined;
  readonly maxToolCalls?: number | undefined;
  readonly maxOutputRetries?: number | undefined;
  /** The bound on the text of one reply. */
  readonly maxOutputBytes?: number | undefined;
  /** The deadline of a run. It does not count while the run is stopped. */
  readonly timeoutMs?: number | undefined;
  /** A ceiling for each request to the model. */
  readonly requestTimeoutMs?: number | undefined;
  readonly registry?: Registry | undefined;
  /** Keeps runs, so that they can pause, and outlive a replica. With an `executor`, it is the executor's. */
  readonly store?: DurableStore | undefined;
  /** Only `true` admits. The run's tools still run as its initiator. */
  readonly authorizeResume?: ((request: ResumeRequest) => Awaitable<boolean>) | undefined;
  /** How long a paused run waits for its decisions. */
  readonly pauseTtlMs?: number | undefined;
  /** How long a silent replica keeps a run before another may take it. */
  readonly leaseMs?: number | undefined;
  readonly maxStateBytes?: number | undefined;
}

/** Who is calling: a `principal` if the agent has `tools`, or a `host` if it has an `executor`. */
export interface Caller<Host = unknown> {
  readonly principal?: Principal | undefined;
  readonly host?: Host;
  readonly signal?: AbortSignal | undefined;
}

/** Whether a run can do without `deps`. They are `never` for tools of the bare type `Tool`, which says nothing. */
type MayLackDeps<Deps> = [Deps] extends [never] ? true : undefined extends Deps ? true : false;

interface CommonOptions<Deps, Host> extends Caller<Host> {
  /** Handed to tools and callbacks. They are never stored. */
  readonly deps?: Deps;
  readonly pendingMessages?: PendingMessageQueue | undefined;
  readonly requestId?: string | undefined;
  /** Sets fields over the agent's. Its limits are carried across a pause. */
  readonly budget?: Budget | undefined;
}

/** The options of a resume. `deps` are required if a tool or a callback declares them. */
export type ResumeOptions<Deps = unknown, Host = unknown> = CommonOptions<Deps, Host> &
  (MayLackDeps<Deps> extends true ? unknown : { readonly deps: Deps });

/** The options of a new run. */
export type RunOptions<Deps = unknown, Host = unknown> = ResumeOptions<Deps, Host> & {
  /** The `messages` of an earlier run. */
  readonly history?: readonly Message[] | undefined;
};

/** The answer to one pending call. */
export type Decision =
  | { readonly id: string; readonly action: 'approve' }
  | { readonly id: string; readonly action: 'deny'; readonly reason?: string | undefined }
  | {
      readonly id: string;
      readonly action: 'result';
      readonly value: unknown;
      readonly isError?: boolean | undefined;
    };
