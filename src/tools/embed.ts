import type { CallbackActorLogic, EventObject } from 'xstate';
import { fromBridge, type Failed } from '../calls/bridge.js';
import { abortSignal, anything, read, shape, withMethods } from '../runtime/check.js';
import type { AiError } from '../runtime/errors.js';
import type { ToolOutcome } from './outcome.js';
import type { ExecuteOptions, ToolSession } from './session.js';

/** The `input` of an invoked execution. */
export interface ToolActorInput extends ExecuteOptions {
  readonly name: string;
  readonly arguments: unknown;
}

/** What `fromTool` sends its host: the outcome, whatever its state. It fails only on malformed input. */
export type ToolActorEvent =
  | { readonly type: 'tool.done'; readonly actorId: string; readonly outcome: ToolOutcome }
  | Failed<'tool.failed', AiError>;

const toolSession = withMethods('a session, such as the result of `await executor.session(host)`', 'execute');
const actorInput = shape({ name: anything }, { arguments: anything, signal: abortSignal, deps: anything });

/**
 * Actor logic for one execution. Leaving the state that invokes it cancels the execution, and only the audit
 * and the journal then hear whether it was uncertain.
 */
export function fromTool(
  session: Pick<ToolSession, 'execute'>,
): CallbackActorLogic<EventObject, ToolActorInput> {
  read(toolSession, session, 'fromTool: session', 'invalid_options');
  return fromBridge<ToolActorInput, ToolActorEvent>(
    'tool.failed',
    (input) => read(actorInput, input, 'input', 'invalid_request').signal,
    async ({ name, arguments: args, ...options }, host) => {
      const outcome = await session.execute(name, args, { ...options, signal: host.signal });
      host.send({ type: 'tool.done', actorId: host.actorId, outcome });
    },
  );
}
