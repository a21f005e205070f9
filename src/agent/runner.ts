import { AsyncResource } from 'node:async_hooks';
import type { Scope } from '../calls/dispatch.js';
import { callHost } from '../calls/host-call.js';
import { openScope } from '../calls/root-call.js';
import { Channel } from '../runtime/channel.js';
import { read } from '../runtime/check.js';
import { AiError, toAiError } from '../runtime/errors.js';
import type { Principal } from '../runtime/principal.js';
import { stopError } from '../runtime/task.js';
import { findRun, identify, noSuchRun, requireAccess } from './access.js';
import { parseCheckpoint } from './checkpoint.js';
import { pendingOf, type AnyRunResult } from './ending.js';
import type { RunRequest } from './opening.js';
import type { Inbox } from './pending.js';
import { callerOptions, readRunId } from './requests.js';
import type { PendingCall } from './results.js';
import { cancelledById } from './run-record.js';
import { RunTask, type RunOutcome } from './run-task.js';
import type { Audience } from './run.js';
import type { AgentSettings } from './settings.js';

type Event = Parameters<Audience['tell']>[0];

/** These hold what the run goes on to use, so a reader that redacts one must have a copy. */
const SHARING: ReadonlySet<Event['type']> = new Set(['part_end', 'tool_result', 'messages_enqueued']);

/** Starts an agent's runs, and knows those that are live on this replica. */
export class Runner {
  readonly #settings: AgentSettings;
  /** By run id. Two resumes of one run are both here until the store has picked one. */
  readonly #live = new Map<string, Set<RunTask>>();

  constructor(settings: AgentSettings) {
    this.#settings = settings;
  }

  run(request: RunRequest): Promise<AnyRunResult> {
    return new Promise((resolve, reject) =>
      this.#start(request, new AsyncResource('SluiceRun'), undefined, { resolve, reject }),
    );
  }

  stream(request: RunRequest): Channel<Event> {
    const context = new AsyncResource('SluiceRun');
    let task: RunTask | undefined;
    let failure: AiError | undefined;
    const channel = new Channel<Event>({
      start: () => {
        const audience: Audience = {
          tell: (event) =>
            channel.push(
              SHARING.has(event.type) ? structuredClone(event) : event,
              event.type === 'part_delta' ? event.delta.length : 0,
            ),
          whenReady: (resume) => channel.whenReady(resume),
        };
        task = this.#start(request, context, audience, {
          resolve: (result) =>
            channel.finish(
              result.status === 'completed' ? { type: 'final_result', result } : { type: 'stopped', result },
            ),
          reject: (error) => channel.end((failure = error)),
        });
      },
      cancel: () => task?.halt(stopError('cancelled')),
      // A run that ended before the abort has had its effects, so its result is still delivered.
      interruption: () => (request.options.signal?.aborted ? failure : undefined),
    });
    return channel;
  }

  pending(id: unknown, given: unknown): Promise<PendingCall[]> {
    return this.#onBehalfOf(id, given, async (runId, principal, scope) => {
      const request = { runId, action: 'resume', principal: principal! } as const;
      const stored = await findRun(this.#settings, request, scope);
      return stored.status === 'paused' ? pendingOf(parseCheckpoint(stored).turn!) : [];
    });
  }

  cancel(id: unknown, given: unknown): Promise<boolean> {
    const settings = this.#settings;
    return this.#onBehalfOf(id, given, async (runId, principal, scope) => {
      const runs = settings.store?.runs;
      const [live] = this.#live.get(runId) ?? [];
      if (runs) await findRun(settings, { runId, action: 'cancel', principal: principal! }, scope);
      else if (!live || (live.initiator && !principal)) throw noSuchRun();
      else if (live.initiator)
        await requireAccess(
          settings,
          { runId, action: 'cancel', principal: principal!, initiator: live.initiator },
          scope,
        );

      const cancelled = runs
        ? await callHost('the store', scope, () => runs.cancel(settings.name, principal!.tenant, runId))
        : this.#live.has(runId);
      // A replica that is not this one finds out at its next write.
      for (const task of this.#live.get(runId) ?? []) task.halt(cancelledById());
      return cancelled;
    });
  }

  async #onBehalfOf<T>(
    id: unknown,
    given: unknown,
    work: (runId: string, principal: Principal | undefined, scope: Scope) => Promise<T>,
  ): Promise<T> {
    const settings = this.#settings;
    const runId = readRunId(id);
    const options = read(callerOptions, given ?? {}, 'options', 'invalid_request');
    const context = new AsyncResource('SluiceRunAccess');
    const scope = openScope(settings.owner, options.signal, settings.timeoutMs, context);
    try {
      return await work(runId, await identify(settings, options, scope), scope);
    } finally {
      scope.root.reported();
    }
  }

  #start(
    request: RunRequest,
    context: AsyncResource,
    audience: Audience | undefined,
    outcome: RunOutcome,
  ): RunTask | undefined {
    const { owner, timeoutMs, readMessages } = this.#settings;
    const { runId, options } = request;
    let task: RunTask;
    let inbox: Inbox | undefined;
    try {
      inbox = options.pendingMessages?.attach(readMessages);
      task = new RunTask(request, openScope(owner, options.signal, timeoutMs, context), audience, outcome);
    } catch (thrown) {
      if (inbox) inbox.closed = true;
      outcome.reject(toAiError(thrown));
      return undefined;
    }
    const tasks = this.#live.getOrInsert(runId, new Set()).add(task);
    task.scope.root.whenEnded(() => tasks.delete(task) && tasks.size === 0 && this.#live.delete(runId));
    task.start();
    return task;
  }
}
