import type { AnyActorRef, AnyMachineSnapshot } from 'xstate';
import type { Failure } from '../../machines/index.js';
import { detailsOf } from '../runtime/details.js';
import type { Facts } from './frame.js';

/** The fields that the charts' contexts have between them. */
export interface ChartContext {
  readonly id?: string;
  readonly name?: string;
  readonly provider?: string;
  readonly tool?: string;
  readonly agent?: string;
  readonly strategy?: string;
  readonly attempt?: number;
  readonly maxAttempts?: number;
  readonly failure?: Failure;
  readonly outcome?: string;
  readonly verdict?: string;
  readonly ending?: string;
}

export const nameOf = ({
  provider,
  tool,
  agent,
  strategy,
  name,
  attempt,
  maxAttempts,
}: ChartContext): string =>
  provider ?? tool ?? agent ?? strategy ?? name ?? (attempt ? `${attempt} of ${maxAttempts}` : '');

/** Whether the caller of an actor in `cancelling` has been told that nobody knows what it did. */
export const isInDoubt = ({ failure, outcome }: ChartContext): boolean =>
  outcome === 'uncertain' || failure?.effect === 'unknown';

/** What is known of an actor now, whether or not it has ended. In a microstep, pass that step's context. */
export function factsOf(
  actor: AnyActorRef,
  context: ChartContext = (actor.getSnapshot() as AnyMachineSnapshot).context ?? {},
): Facts {
  const { failure, outcome, verdict, ending } = context;
  const details = detailsOf(actor);
  return {
    outcome: outcome ?? verdict ?? ending,
    errorCode: details?.errorCode ?? failure?.code,
    model: details?.endpoint?.model,
    usage: details?.usage,
    ledger: details?.ledger,
  };
}
