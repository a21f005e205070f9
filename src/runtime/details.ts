import type { AsyncResource } from 'node:async_hooks';
import type { AnyActorRef } from 'xstate';
import { Handle } from '../../machines/index.js';
import type { Ledger, Usage } from './spending.js';

/** Where a built-in provider sends its requests. */
export interface Endpoint {
  readonly protocol: string;
  readonly model: string;
  readonly hostname: string;
  readonly port: number;
}

/** What can be told of a task beyond its chart's context. Like that context, it holds no content. */
export interface TaskDetails {
  readonly errorCode?: string | undefined;
  /** The ledger of the call that it belongs to, as it stands. */
  readonly ledger?: Ledger | undefined;
  /** The rest is a request's. */
  readonly endpoint?: Endpoint | undefined;
  readonly settings?: {
    readonly maxTokens?: number | undefined;
    readonly temperature?: number | undefined;
    readonly topP?: number | undefined;
    readonly json: boolean;
  };
  readonly usage?: Usage | undefined;
  readonly finishReason?: string | undefined;
  readonly providerRequestId?: string | undefined;
}

interface Detailed {
  details?(): TaskDetails;
}

/** The details of the task behind an actor. They can be had up to its last microstep, and no later. */
export function detailsOf(actor: AnyActorRef): TaskDetails | undefined {
  const { handle } = (actor.getSnapshot() as { context?: { handle?: unknown } }).context ?? {};
  return handle instanceof Handle ? (handle.open() as Detailed | undefined)?.details?.() : undefined;
}

/** Follows one actor for a tracer, at less cost than inspection. A registry's tracer is the probe above all. */
export interface Probe {
  /** The caller's async context with this actor's span active, for the host's code that it runs. */
  readonly context?: AsyncResource;
  /** Called before an actor beneath this one starts. Without a probe of its own, its children hang here. */
  follow(actor: AnyActorRef, context: AsyncResource): Probe | undefined;
}

/** The key under which a `telemetry` option holds its probe. */
export const PROBE: unique symbol = Symbol('sluice.probe');

/** What `openTelemetry()` returns, for `createRegistry({ telemetry })`. */
export interface Telemetry {
  readonly [PROBE]: Probe;
}
