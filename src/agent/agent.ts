import type { Messages } from '../model/messages.js';
import { failedChannel } from '../runtime/channel.js';
import { list, oneOf, read, readOptions, shape } from '../runtime/check.js';
import type { Closeable } from '../runtime/owner.js';
import { identifier } from '../runtime/principal.js';
import type { RunStatus, RunSummary } from '../store/contract.js';
import { PAGE_OPTIONS } from '../tools/reconciliation.js';
import { requireStore } from './access.js';
import type { RunRequest } from './opening.js';
import type { AgentOptions, Caller, Decision, ResumeOptions, RunOptions } from './options.js';
import type { OutputSpec } from './output.js';
import { newRunRequest, resumeRequest } from './requests.js';
import type { AgentEvent, PendingCall, RunResult } from './results.js';
import { Runner } from './runner.js';
import { agentSettings } from './settings.js';

/** Which stored runs to list: `limit` of them (100), oldest first, after the one whose id is `after`. */
export interface RunQuery {
  /** Only this run, if it meets the rest of the query. */
  readonly runId?: string | undefined;
  readonly status?: RunStatus | readonly RunStatus[] | undefined;
  readonly tenant?: string | undefined;
  readonly limit?: number | undefined;
  readonly after?: string | undefined;
}

/** The last argument, which can be left out only if none of its fields is required. */
type Trailing<Options> = {} extends Options ? [options?: Options | undefined] : [options: Options];

/**
 * A model in a loop with tools, ending in typed output. A run that has begun and then fails or is cancelled throws
 * `AgentRunError`. A call that is refused before that throws a plain `AiError`, which has no history.
 */
export interface Agent<Output = undefined, Deps = unknown, Host = unknown> extends Closeable {
  run(input: Messages, ...options: Trailing<RunOptions<Deps, Host>>): Promise<RunResult<Output>>;
  /** Nothing starts until it is iterated, and leaving the loop cancels the run. */
  stream(
    input: Messages,
    ...options: Trailing<RunOptions<Deps, Host>>
  ): AsyncIterableIterator<AgentEvent<Output>>;
  /** A paused run takes one decision for each pending call. Any other takes none. */
  resume(
    runId: string,
    decisions: readonly Decision[],
    ...options: Trailing<ResumeOptions<Deps, Host>>
  ): Promise<RunResult<Output>>;
  resumeStream(
    runId: string,
    decisions: readonly Decision[],
    ...options: Trailing<ResumeOptions<Deps, Host>>
  ): AsyncIterableIterator<AgentEvent<Output>>;
  /** Lists this agent's stored runs, for the host. It authenticates nobody. */
  runs(query?: RunQuery): Promise<RunSummary[]>;
  /** The calls that a stored run waits on, for a caller who could resume it. None unless it is paused. */
  pending(runId: string, options?: Caller<Host>): Promise<PendingCall[]>;
  /** Cancels a run on whichever replica it is, for a caller who could resume it. False if it had ended. */
  cancel(runId: string, options?: Caller<Host>): Promise<boolean>;
}

const statuses = list(
  oneOf(
    'running',
    'abandoned',
    'paused',
    'expired',
    'suspended',
    'uncertain',
    'completed',
    'failed',
    'cancelled',
  ),
  1,
);
const runQuery = shape(
  {},
  {
    runId: identifier,
    status: (value: unknown) => statuses([value].flat()),
    tenant: identifier,
    ...PAGE_OPTIONS,
  },
);

/** Makes an agent. The type of its output is inferred from `output`. */
export function createAgent<
  const Output extends OutputSpec | undefined = undefined,
  Deps = unknown,
  Host = unknown,
>(options: AgentOptions<Output, Deps, Host>): Agent<Output, Deps, Host> {
  const settings = readOptions(agentSettings, options, 'createAgent');
  const runner = new Runner(settings);

  function streamed(check: () => RunRequest): AsyncIterableIterator<unknown> {
    try {
      return runner.stream(check());
    } catch (error) {
      return failedChannel(error);
    }
  }

  const agent: Record<Exclude<keyof Agent, keyof Closeable>, (...args: unknown[]) => unknown> = {
    run: async (input, given) => runner.run(newRunRequest(settings, input, given)),
    stream: (input, given) => streamed(() => newRunRequest(settings, input, given)),
    resume: async (runId, decisions, given) => runner.run(resumeRequest(settings, runId, decisions, given)),
    resumeStream: (runId, decisions, given) =>
      streamed(() => resumeRequest(settings, runId, decisions, given)),
    runs: async (query = {}) =>
      requireStore(settings).runs.list({
        agent: settings.name,
        limit: 100,
        ...read(runQuery, query, 'query', 'invalid_request'),
      }),
    pending: (runId, given) => runner.pending(runId, given),
    cancel: (runId, given) => runner.cancel(runId, given),
  };
  return { ...agent, ...settings.owner.closeable() } as Agent<Output, Deps, Host>;
}
