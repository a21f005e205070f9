import type { AnyActorRef, AnyEventObject, AnyMachineSnapshot, InspectionEvent } from 'xstate';
import type { SlotPool, SlotTicket } from '../../../machines/index.js';

/** The charts that live as long as their owner, and are not a piece of work. */
const STANDING = new Set(['registry', 'owner', 'breaker']);

/**
 * Checks, from one registry's inspection events, the invariants that they can show: limits and order, one
 * release after the native work, one outcome, no replay, a reservation first, and no work after a close.
 */
export class Invariants {
  /** What was broken, in words. An inspector's exception would be swallowed, so nothing throws. */
  readonly violations: string[] = [];
  /** For each running actor, the events that it has handled and the actions that it has run. */
  readonly #histories = new Map<AnyActorRef, Set<string>>();
  /** The tickets that wait in each pool, in order of arrival, and those that hold a slot. */
  readonly #pools = new Map<SlotPool, { waiting: Set<SlotTicket>; holding: Set<SlotTicket> }>();

  /** Pass it every inspection event. */
  observe(inspected: InspectionEvent): void {
    const actor = inspected.actorRef as AnyActorRef;
    if (inspected.type === '@xstate.actor' && !STANDING.has(actor.id)) this.#histories.set(actor, new Set());
    else if (inspected.type === '@xstate.event') this.#histories.get(actor)?.add(inspected.event.type);
    else if (inspected.type === '@xstate.action') this.#checkAction(actor, inspected.action.type);
    else if (inspected.type === '@xstate.microstep') this.#checkPool(inspected.event);
    if (inspected.type === '@xstate.snapshot')
      this.#checkEnd(actor, inspected.snapshot as AnyMachineSnapshot);
  }

  #require(holds: boolean, problem: string): void {
    if (!holds) this.violations.push(problem);
  }

  #checkAction(actor: AnyActorRef, action: string): void {
    const history = this.#histories.get(actor);
    if (!history) return;
    const { id, budgeted } = (actor.getSnapshot() as AnyMachineSnapshot).context;
    if (['send', 'release', 'report'].includes(action))
      this.#require(!history.has(action), `${id} ran ${action} twice`);
    if (action === 'send' && budgeted)
      this.#require(history.has('reservation.made'), `${id} was sent with no reservation`);
    if (action === 'dispatch') this.#require(!history.has('attempt.output'), `${id} dispatched after output`);
    if (action === 'release' && history.has('send')) {
      const ended = history.has('transport.succeeded') || history.has('transport.failed');
      this.#require(ended, `${id} gave up its slot before its transport ended`);
    }
    if (action === 'release' && actor.id === 'attempt' && history.has('validate')) {
      const ended = [...history].some((each) => each.startsWith('output.'));
      this.#require(ended, `${id} gave up its slot before its validator ended`);
    }
    history.add(action);
  }

  #checkPool(event: AnyEventObject): void {
    const ticket = event.ticket as SlotTicket | undefined;
    const pool = ticket?.pool ?? (event.pool as SlotPool | undefined);
    if (!pool) return;
    if (!this.#pools.has(pool)) this.#pools.set(pool, { waiting: new Set(), holding: new Set() });
    const { waiting, holding } = this.#pools.get(pool)!;
    if (event.type === 'slot.requested') waiting.add(ticket!);
    let ahead: SlotTicket | undefined;
    for (const each of waiting) {
      if (each.state === 'waiting') ahead ??= each;
      else waiting.delete(each);
      if (each.state !== 'holding') continue;
      holding.add(each);
      this.#require(!ahead, `${each.taskId} overtook ${ahead?.taskId} in ${pool.name}`);
    }
    if (event.type === 'slot.released') holding.delete(ticket!);
    this.#require(pool.active === holding.size, `${pool.name} has lost count of its slots`);
    // A rate bounds the dispatches in a minute, and slow ones may outlast it.
    this.#require(
      pool.kind === 'rate' || holding.size <= pool.maxConcurrent,
      `${pool.name} is over maxConcurrent`,
    );
    this.#require(waiting.size <= pool.maxQueued, `${pool.name} is over maxQueued`);
  }

  #checkEnd(actor: AnyActorRef, { status, context }: AnyMachineSnapshot): void {
    if (status === 'active') return;
    const history = this.#histories.get(actor);
    this.#histories.delete(actor);
    if (history) this.#require(history.has('report'), `${context.id} ended with no outcome`);
    if (history?.has('requestSlot'))
      this.#require(history.has('release'), `${context.id} ended with its slot`);
    if (actor.id !== 'registry') return;
    // An actor that crashed has no last snapshot to show it.
    const running = [...this.#histories.keys()].filter((each) => each.getSnapshot().status === 'active');
    this.#require(running.length === 0, `the registry closed with ${running.length} actors running`);
  }
}
