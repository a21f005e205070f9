import { AsyncResource } from 'node:async_hooks';
import type { Lease } from '../calls/provider-names.js';
import { implicitRegistry, registryOwner, type Registry } from '../calls/registry.js';
import { openScope } from '../calls/root-call.js';
import {
  abortSignal,
  callback,
  duration,
  integer,
  list,
  lookUp,
  read,
  readOptions,
  shape,
  type Check,
  type Checked,
} from '../runtime/check.js';
import { AiError } from '../runtime/errors.js';
import { Owner, type Closeable } from '../runtime/owner.js';
import { Pool, type PoolStatus } from '../runtime/pool.js';
import type { Principal } from '../runtime/principal.js';
import { stopError } from '../runtime/task.js';
import { storeParts, type DurableStore } from '../store/contract.js';
import { ExecutorCore, type ExecutorSettings } from './executor-core.js';
import type { AuditEvent, ToolErrorReport } from './outcome.js';
import { reconciliation, type Reconciliation } from './reconciliation.js';
import { createSession, type ToolSession } from './session.js';
import { toolEntry, type Tool } from './tool.js';

/** The options of `createToolExecutor`. docs/limits.md has the defaults. */
export interface ToolExecutorOptions<Host, Tools extends Tool> {
  /** Says who is calling, from whatever the host passes to `session`. Nothing means nobody. */
  readonly authenticate: (
    host: Host,
    signal: AbortSignal,
  ) => Principal | null | undefined | PromiseLike<Principal | null | undefined>;
  readonly tools?: readonly Tools[] | undefined;
  /** Hears of each execution's phases. What it throws is ignored. */
  readonly audit?: ((event: AuditEvent) => unknown) | undefined;
  /** Gets what a tool's callbacks throw, which is kept out of outcomes and the audit. */
  readonly onToolError?: ((report: ToolErrorReport) => unknown) | undefined;
  readonly registry?: Registry | undefined;
  /** Journals every side effect: its intent before the handler starts, and its outcome after. */
  readonly store?: DurableStore | undefined;
  /** The deadline of one execution, and of authentication. */
  readonly timeoutMs?: number | undefined;
  readonly maxConcurrent?: number | undefined;
  readonly maxQueued?: number | undefined;
  readonly maxSessions?: number | undefined;
  readonly maxTools?: number | undefined;
  readonly maxDescriptionLength?: number | undefined;
  readonly maxArgumentBytes?: number | undefined;
  readonly maxResultBytes?: number | undefined;
}

/** Runs tools for authenticated principals. A model's output can ask it for an action, but never grant one. */
export interface ToolExecutor<Host = unknown, Tools extends Tool = Tool> extends Closeable, Reconciliation {
  /** Disposing of the lease stops new calls of the tool, and leaves admitted ones alone. */
  register(tool: Tool): Lease;
  /** What to tell a model of the registered tools, as a provider's `tools` option takes it. */
  definitions(): Tool[];
  /** Authenticates the caller. The signal cancels that, and has no hold on the session afterwards. */
  session(host: Host, signal?: AbortSignal): Promise<ToolSession<Tools>>;
  status(): PoolStatus & { readonly sessions: number };
}

const OPTIONS = {
  tools: list(toolEntry),
  audit: callback<(event: AuditEvent) => unknown>(),
  onToolError: callback<(report: ToolErrorReport) => unknown>(),
  registry: registryOwner,
  store: storeParts,
  timeoutMs: duration(),
  maxConcurrent: integer(1),
  maxQueued: integer(0),
  maxSessions: integer(1),
  maxTools: integer(1),
  maxDescriptionLength: integer(1),
  maxArgumentBytes: integer(2),
  maxResultBytes: integer(1),
};

const executorOptions = shape({ authenticate: callback<ExecutorSettings['authenticate']>() }, OPTIONS);

export function createExecutorCore(
  authenticate: ExecutorSettings['authenticate'],
  options: Partial<Checked<typeof OPTIONS>>,
): ExecutorCore {
  const {
    registry = implicitRegistry(),
    store,
    audit,
    onToolError,
    maxConcurrent = 256,
    maxQueued = 0,
    tools = [],
  } = options;
  const {
    timeoutMs = 30_000,
    maxTools = 256,
    maxDescriptionLength = 8192,
    maxArgumentBytes = 2 ** 20,
    maxResultBytes = 2 ** 20,
  } = options;
  const core = new ExecutorCore({
    owner: new Owner({ name: 'tools', parent: registry }),
    pool: new Pool(registry, 'tools', 'tools', maxConcurrent, maxQueued),
    journal: store?.journal,
    store,
    authenticate,
    audit,
    onToolError,
    timeoutMs,
    maxTools,
    maxDescriptionLength,
    maxArgumentBytes,
    maxResultBytes,
  });
  for (const tool of tools) core.register(tool);
  return core;
}

const cores = new WeakMap<object, ExecutorCore>();

export const executorCore: Check<ExecutorCore> = lookUp(cores, 'an executor made by createToolExecutor');

/** Makes an executor. It starts nothing until a session asks it to. */
export function createToolExecutor<Host, const Tools extends Tool = Tool>(
  options: ToolExecutorOptions<Host, Tools>,
): ToolExecutor<Host, Tools> {
  const checked = readOptions(executorOptions, options, 'createToolExecutor');
  const core = createExecutorCore(checked.authenticate, checked);
  const { maxSessions = 10_000 } = checked;
  const { owner, pool, timeoutMs } = core.settings;

  let sessions = 0;
  // An idle session holds nothing, so one that a host drops without closing must not use up the limit.
  const dropped = new FinalizationRegistry<void>(() => sessions--);

  async function session(host: Host, signal?: AbortSignal): Promise<ToolSession> {
    if (signal !== undefined) read(abortSignal, signal, 'signal', 'invalid_request');
    if (sessions >= maxSessions) {
      throw new AiError(
        'registry_full',
        `The executor has its ${maxSessions} sessions. Close those that are done, or raise maxSessions.`,
      );
    }
    const scope = openScope(owner, signal, timeoutMs, new AsyncResource('SluiceSession'));
    // An `authenticate` that ignores its signal keeps its place until it ends.
    sessions++;
    scope.root.whenEnded(() => sessions--);
    try {
      const principal = await core.authenticate(host, scope);
      if (scope.root.stopCode) throw stopError(scope.root.stopCode);
      sessions++;
      const token = {};
      const dispose = async (): Promise<unknown> => dropped.unregister(token) && sessions--;
      const sessionOwner = new Owner({ name: 'session', parent: owner, dispose });
      dropped.register(sessionOwner, undefined, token);
      return createSession(core, sessionOwner, principal);
    } finally {
      scope.root.reported();
    }
  }

  const executor: ToolExecutor<Host, Tools> = {
    register(tool) {
      if (owner.draining) throw stopError('closed');
      return core.register(read(toolEntry, tool, 'register: tool', 'invalid_options'));
    },
    definitions: () => core.tools().map((tool) => tool.shown),
    session: session as ToolExecutor<Host, Tools>['session'],
    status: () => ({ ...pool.status(), sessions: owner.draining ? 0 : sessions }),
    ...reconciliation(core.settings),
    ...owner.closeable(),
  };
  cores.set(executor, core);
  return executor;
}
