import type { Bookkeeper } from '../budget/bookkeeper.js';
import type { Signalled } from '../calls/attempt-task.js';
import type { Scope, Sink } from '../calls/dispatch.js';
import { callHost } from '../calls/host-call.js';
import type { Message } from '../model/messages.js';
import { callbackFailed } from '../runtime/errors.js';
import type { Principal } from '../runtime/principal.js';
import type { Ledger, Usage } from '../runtime/spending.js';
import type { RunLease } from '../store/contract.js';
import type { OutputContext } from './context.js';
import { toHistory } from './history.js';
import type { OutputSpec } from './output.js';
import type { Inbox } from './pending.js';
import type { AgentEvent, RunCall } from './results.js';
import type { RunState } from './run-state.js';
import type { AgentSettings } from './settings.js';
import type { Call } from './turn.js';

type UntypedEvent =
  | AgentEvent<OutputSpec>
  | { readonly type: 'partial_output'; readonly outputName: string; readonly value: unknown };

/** Where a streamed run's events go. */
export interface Audience extends Pick<Sink, 'whenReady'> {
  /** Returns false to ask the model's stream to pause. */
  tell(event: UntypedEvent): boolean;
}

/** An open run, as its steps see it. */
export interface Run {
  readonly settings: AgentSettings;
  readonly runId: string;
  readonly scope: Scope;
  readonly principal: Principal | undefined;
  readonly deps: unknown;
  readonly requestId: string | undefined;
  readonly state: RunState;
  readonly book: Bookkeeper;
  readonly lease: RunLease | undefined;
  readonly inbox: Inbox | undefined;
  readonly audience: Audience | undefined;
}

export const hasPendingMessages = ({ state, inbox }: Run): boolean =>
  state.pending.length > 0 || inbox?.empty === false;

/** The arguments are a copy, so that a host that redacts them does not change what runs. */
export const describeCall = ({ id, part }: Call): RunCall => ({
  id,
  callId: part.id,
  name: part.name,
  arguments: structuredClone(part.arguments),
});

/** The history and the ledger are built only for a callback that reads them. */
export const contextOf = (
  run: Run,
  signalled: Signalled,
  outputName = '',
  partial = false,
): OutputContext => ({
  runId: run.runId,
  step: run.state.steps,
  principal: run.principal,
  deps: run.deps,
  outputName,
  partial,
  get history(): Message[] {
    return structuredClone(toHistory(run.state.messages));
  },
  get usage(): Usage {
    return run.book.ledger.usage;
  },
  get ledger(): Ledger {
    return run.book.ledger;
  },
  get signal(): AbortSignal {
    return signalled.signal;
  },
});

/** Awaits the agent's option called `name`, within the run's deadline. */
export const askHost = <T>(
  name: string,
  scope: Scope,
  work: (signalled: Signalled) => T | PromiseLike<T>,
): Promise<T> =>
  callHost(name, scope, async (signal) => {
    try {
      return await work({ signal });
    } catch (thrown) {
      throw callbackFailed(name, thrown);
    }
  });
