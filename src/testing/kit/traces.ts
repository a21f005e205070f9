import type { AnyActorRef, AnyEventObject, AnyMachineSnapshot, InspectionEvent } from 'xstate';

/** What an inspector has shown of one request, stream or tool execution. */
export class Trace {
  readonly events: AnyEventObject[] = [];
  readonly visited = new Set<unknown>();
  readonly #actor: AnyActorRef;

  constructor(actor: AnyActorRef) {
    this.#actor = actor;
  }

  get snapshot(): AnyMachineSnapshot {
    return this.#actor.getSnapshot() as AnyMachineSnapshot;
  }

  get chart(): string {
    return this.#actor.id;
  }

  get running(): boolean {
    return this.snapshot.status === 'active';
  }
}

/** The charts whose actors run a user's code. */
const LEAVES = new Set(['request', 'stream', 'tool']);

/** Follows the actors of one registry. */
export class Traces {
  /** How many model requests the charts have allowed. */
  dispatches = 0;
  readonly #traces = new Map<AnyActorRef, Trace>();

  observe(inspected: InspectionEvent): void {
    const actor = inspected.actorRef as AnyActorRef;
    if (inspected.type === '@xstate.actor' && LEAVES.has(actor.id)) this.#traces.set(actor, new Trace(actor));
    const trace = this.#traces.get(actor);
    if (!trace) return;
    if (inspected.type === '@xstate.event') trace.events.push(inspected.event);
    if (inspected.type === '@xstate.snapshot') trace.visited.add(trace.snapshot.value);
    if (inspected.type === '@xstate.action' && inspected.action.type === 'send') this.dispatches++;
  }

  /** Those that have left the queue and not ended, oldest first. */
  working(): Trace[] {
    return [...this.#traces.values()].filter((trace) => trace.running && trace.snapshot.value !== 'queued');
  }
}
