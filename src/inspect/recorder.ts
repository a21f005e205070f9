import type { AnyActorRef, AnyMachineSnapshot, InspectionEvent } from 'xstate';
import type { SlotPool, SlotTicket } from '../../machines/index.js';
import { factsOf, isInDoubt, nameOf, type ChartContext } from './facts.js';
import type { Facts } from './frame.js';
import { History, Trace } from './history.js';

const MAX_POOLS = 100;
/** A breaker lives as long as its process, so each actor keeps only its latest transitions. */
const MAX_TRANSITIONS = 200;

/** Turns inspection events into counts and a history. It runs inside every call, so it only takes notes. */
export class Recorder {
  readonly history: History;
  readonly counts: Record<string, Record<string, number>> = Object.create(null) as Record<string, never>;
  /** A registry lists only its busy pools, and a page should show the idle ones too. */
  readonly pools = new Set<SlotPool>();
  /** Rises whenever a page may have something new to show. */
  revision = 0;
  readonly #traces = new WeakMap<object, Trace>();
  #lastKey = 0;

  constructor(maxActors: number) {
    this.history = new History(maxActors);
  }

  record(inspected: InspectionEvent): void {
    if (inspected.type === '@xstate.actor') return this.#begin(inspected.actorRef as AnyActorRef);
    // Only a microstep shows a state that is left at once, and only a snapshot shows the first.
    if (inspected.type !== '@xstate.snapshot' && inspected.type !== '@xstate.microstep') return;
    const { actorRef, snapshot, event } = inspected;
    this.revision++;
    if (event.type === 'slot.requested') this.#notePool((event['ticket'] as SlotTicket).pool);

    const trace = this.#traces.get(actorRef);
    const { value, context, status } = snapshot as AnyMachineSnapshot;
    if (!trace || trace.endMs !== undefined) return;
    if (trace.state === '') {
      trace.id = (context as ChartContext).id ?? `${trace.chart}-${trace.key}`;
      trace.name = nameOf(context as ChartContext);
    }
    if (value !== trace.state) this.#move(trace, value as string, event.type);
    if (status === 'done') this.#end(trace, factsOf(actorRef as AnyActorRef, context as ChartContext));
    else if (value === 'cancelling' && inspected.type === '@xstate.snapshot') {
      // Its caller has the outcome, and the work may never end.
      trace.inDoubt = isInDoubt(context as ChartContext);
      this.history.mark(trace, factsOf(actorRef as AnyActorRef));
    }
  }

  /** Snapshots of nested sends arrive inner first, so only this event shows a parent before its children. */
  #begin(actor: AnyActorRef): void {
    const trace = new Trace(++this.#lastKey, actor.id === 'owner' ? 'registry' : actor.id, performance.now());
    const parent = actor._parent && this.#traces.get(actor._parent);
    this.#traces.set(actor, trace);
    this.history.add(trace, parent?.chart === 'registry' ? undefined : parent);
    // An owner that is never closed never ends, so to hold it would be a leak.
    if (parent && trace.chart !== 'registry' && trace.chart !== 'breaker') trace.actor = actor;
    // A crash has no snapshot. A root is left alone, since a listener would keep its error from the host.
    if (parent) actor.subscribe({ error: () => this.#crash(trace) });
  }

  #move(trace: Trace, state: string, event: string): void {
    const counts = (this.counts[trace.chart] ??= {});
    const isFirst = trace.state === '';
    const atMs = isFirst ? trace.startMs : performance.now();
    if (!isFirst) counts[trace.state]!--;
    counts[state] = (counts[state] ?? 0) + 1;
    trace.state = state;
    if (trace.transitions.push({ state, event, atMs }) > MAX_TRANSITIONS) trace.transitions.shift();
  }

  #end(trace: Trace, facts: Facts): void {
    trace.endMs = trace.transitions.at(-1)!.atMs;
    trace.facts = facts;
    trace.actor = undefined;
    trace.inDoubt = trace.state === 'uncertain';
    this.history.mark(trace, facts);
    this.history.end(trace);
  }

  #crash(trace: Trace): void {
    this.revision++;
    this.#move(trace, 'crashed', 'xstate.error');
    this.#end(trace, { errorCode: 'internal' });
  }

  #notePool(pool: SlotPool): void {
    if (this.pools.add(pool).size <= MAX_POOLS) return;
    const pools = [...this.pools];
    this.pools.delete(pools.find(({ active, queued }) => active + queued === 0) ?? pools[0]!);
  }
}
