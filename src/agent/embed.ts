import type { CallbackActorLogic, EventObject } from 'xstate';
import { fromBridge, signalAmong, type Failed } from '../calls/bridge.js';
import { joinDeltas } from '../calls/join-deltas.js';
import type { Messages } from '../model/messages.js';
import { anything, read, shape, withMethods } from '../runtime/check.js';
import type { AiError } from '../runtime/errors.js';
import type { Agent } from './agent.js';
import type { Decision, ResumeOptions, RunOptions } from './options.js';
import type { AgentEvent, RunResult } from './results.js';

/** The field can be left out only if none of its own is required. */
type WithOptions<Options> =
  | { readonly options: Options }
  | ({} extends Options ? { readonly options?: undefined } : never);

/** The `input` of an invoked run: a new one, or a stored one to resume. */
export type RunActorInput<Deps = unknown, Host = unknown> =
  | ({ readonly input: Messages } & WithOptions<RunOptions<Deps, Host>>)
  | ({ readonly runId: string; readonly decisions: readonly Decision[] } & WithOptions<
      ResumeOptions<Deps, Host>
    >);

/** What `fromRun` sends its host: each event of the run, then its result, whatever its status, or its error. */
export type RunActorEvent<Output = undefined> =
  | { readonly type: 'run.event'; readonly actorId: string; readonly event: AgentEvent<Output> }
  | { readonly type: 'run.done'; readonly actorId: string; readonly result: RunResult<Output> }
  | Failed<'run.failed', AiError>;

const anAgent = withMethods('an agent made by createAgent', 'stream', 'resumeStream');
const actorInput = shape({}, { input: anything, runId: anything, decisions: anything, options: signalAmong });

/** Actor logic for one run. Leaving the state that invokes it cancels the run. */
export function fromRun<Output, Deps, Host>(
  agent: Agent<Output, Deps, Host>,
): CallbackActorLogic<EventObject, RunActorInput<Deps, Host>> {
  read(anAgent, agent, 'fromRun: agent', 'invalid_options');
  return fromBridge<RunActorInput<Deps, Host>, RunActorEvent<Output>>(
    'run.failed',
    (given) => read(actorInput, given, 'input', 'invalid_request').options,
    async (given, host) => {
      const { signal, actorId } = host;
      const options = { ...given.options, signal } as RunOptions<Deps, Host>;
      const events =
        'runId' in given
          ? agent.resumeStream(given.runId, given.decisions, options)
          : agent.stream(given.input, options);
      await joinDeltas(events, (event) => {
        if ('result' in event) host.send({ type: 'run.done', actorId, result: event.result });
        else host.send({ type: 'run.event', actorId, event });
      });
    },
  );
}
