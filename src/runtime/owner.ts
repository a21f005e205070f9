import { createActor, toPromise, type Actor, type AnyActorRef, type InspectionEvent } from 'xstate';
import { Handle, registryMachine, type RegistryEffects, type SlotPool } from '../../machines/index.js';
import { duration, readOptions, shape } from './check.js';
import { systemClock, Timer, type Clock } from './clock.js';
import { Dependants, type Dependant } from './dependants.js';
import type { Probe } from './details.js';
import { AiError } from './errors.js';
import { ignore, notify } from './isolate.js';
import { memoized } from './memoized.js';
import { Roster } from './roster.js';
import { Task, type Holding, type Keeper } from './task.js';

/** How long `close` waits. */
export interface CloseOptions {
  /** How long running work may go on before it is aborted. 20 s for a registry, 0 for other owners. */
  readonly graceMs?: number | undefined;
  /** How long aborted work may take to end before `close` rejects. 10 s. */
  readonly timeoutMs?: number | undefined;
}

/** Something that owns running work. */
export interface Closeable extends AsyncDisposable {
  /** Refuses new calls, drains the running ones, and resolves when no work, timer or socket is left. */
  close(options?: CloseOptions): Promise<void>;
}

/** `close` gave up on work that ignores its abort signal. */
export class CloseTimeoutError extends AiError {
  override readonly name: string = 'CloseTimeoutError';
  /** The ids that these tasks have in the inspector. */
  readonly unsettled: readonly string[];

  constructor(unsettled: readonly string[]) {
    const sample = unsettled.slice(0, 10).join(', ');
    const message = `Aborted work has not ended (${unsettled.length} in all: ${sample}). Make its transport or handler honour its signal.`;
    super('close_timeout', message, { effect: 'unknown' });
    this.unsettled = unsettled;
  }
}

interface OwnerSettings {
  readonly name: string;
  /** The registry, or an owner under it. Absent for a registry itself. */
  readonly parent?: Owner;
  readonly clock?: Clock | undefined;
  readonly inspectors?: readonly ((event: InspectionEvent) => unknown)[] | undefined;
  readonly probe?: Probe | undefined;
  readonly graceMs?: number;
  /** Closes what the owner holds, once its work has ended, or once it has been dropped and collected. */
  readonly dispose?: ((options?: CloseOptions) => Promise<unknown>) | undefined;
}

class BusyPools extends Set<SlotPool> {
  toJSON(): SlotPool[] {
    return [...this];
  }
}

/**
 * An XState system keeps a map of its running actors that it never reads. Tasks are our record of those, and
 * the map would only keep ended ones from the garbage collector, as `Roster` explains.
 */
function keepNoRoll({ system }: AnyActorRef): void {
  Object.assign(system, { _register: (sessionId: string) => sessionId });
}

const closeOptions = shape({}, { graceMs: duration(0), timeoutMs: duration() });

let lastCallNumber = 0;

/** Root calls are numbered, which is how a draining owner tells running work from new. */
export const nextCallNumber = (): number => ++lastCallNumber;

/** Holds running work and carries out the registry chart, for a registry or for one owner under it. */
export class Owner implements Keeper, RegistryEffects {
  readonly registry: Owner;
  readonly clock: Clock;
  readonly probe: Probe | undefined;
  readonly pools: ReadonlySet<SlotPool> = new BusyPools();
  readonly #settings: OwnerSettings;
  readonly #work = new Roster<Task>();
  readonly #timers: Timer[] = [];
  #dependants: Dependants<Owner> | undefined;
  #enlisted: Dependant<Owner> | undefined;
  #actor: Actor<typeof registryMachine> | undefined;
  #lastAdmitted = Infinity;
  #closing = false;
  #watching = false;
  #drained = false;
  #closeOptions: CloseOptions | undefined;
  readonly #waiting: { resolve: () => void; reject: (error: unknown) => void }[] = [];
  #disposal: Promise<unknown> | undefined;

  constructor(settings: OwnerSettings) {
    this.#settings = settings;
    this.registry = settings.parent?.registry ?? this;
    this.clock = settings.parent?.clock ?? settings.clock ?? systemClock;
    this.probe = settings.parent?.probe ?? settings.probe;
  }

  /** Made on first use, so that construction starts nothing. */
  get actor(): Actor<typeof registryMachine> {
    if (this.#actor) return this.#actor;
    const { name, parent, inspectors } = this.#settings;
    const inspect = (event: InspectionEvent): void => {
      for (const inspector of inspectors!) notify(inspector, event);
    };
    this.#actor = createActor(memoized(registryMachine), {
      input: { name, pools: this.pools as Set<SlotPool>, handle: new Handle<RegistryEffects>(this) },
      ...(parent ? { id: 'owner', parent: this.registry.actor } : { id: 'registry' }),
      ...(inspectors?.length && { inspect }),
    });
    if (!parent) keepNoRoll(this.#actor);
    return this.#actor.start();
  }

  admits(callNumber: number): boolean {
    return callNumber <= this.#lastAdmitted && (this.#settings.parent?.admits(callNumber) ?? true);
  }

  /** Whether it, or an owner above it, has begun to close. */
  get draining(): boolean {
    return !this.admits(Infinity);
  }

  /** Whether all work that this owner holds is held by `other` too. */
  isUnder(other: Owner): boolean {
    return this === other || (this.#settings.parent?.isUnder(other) ?? false);
  }

  hold(task: Task): Holding {
    return { entry: this.#work.add(task), above: this.#settings.parent?.hold(task) };
  }

  release({ entry, above }: Holding): void {
    this.#work.remove(entry);
    if (this.#watching) this.watchWork();
    this.#settings.parent?.release(above!);
  }

  /** Asks the registry to dispose of this owner when it closes. */
  enlist(): void {
    this.#enlisted ??= (this.registry.#dependants ??= new Dependants()).add(this, this.#settings.dispose);
  }

  async close(options?: CloseOptions): Promise<void> {
    const { graceMs = this.#settings.graceMs ?? 0, timeoutMs = 10_000 } = readOptions(
      closeOptions,
      options,
      'close',
    );
    this.#closeOptions ??= options;
    if (this.#drained || this.registry.#drained) return this.#dispose().then(ignore);
    this.#closing = true;
    if (this.#settings.parent) this.enlist();
    await new Promise<void>((resolve, reject) => {
      this.#waiting.push({ resolve, reject });
      this.actor.send({ type: 'close', graceMs, timeoutMs });
    });
  }

  /** The public face of `close`. */
  closeable(): Closeable {
    return { close: (options) => this.close(options), [Symbol.asyncDispose]: () => this.close() };
  }

  refuseNewCalls(): void {
    this.#lastAdmitted = lastCallNumber;
  }

  watchWork(): void {
    this.#watching = this.#work.size > 0;
    if (this.#watching) return;
    this.#drained = true;
    this.#lastAdmitted = 0;
    this.actor.send({ type: 'work.drained' });
  }

  startGrace(graceMs: number, timeoutMs: number): void {
    const elapse = (): void => this.actor.send({ type: 'grace.elapsed', timeoutMs });
    if (graceMs === 0) elapse();
    else this.#after(graceMs, elapse);
  }

  abortWork(): void {
    this.#lastAdmitted = 0;
    Task.stop(this.#work, 'closed');
  }

  startTimeout(timeoutMs: number): void {
    this.#after(timeoutMs, () => this.actor.send({ type: 'timeout.elapsed' }));
  }

  reportOverdue(): void {
    const unsettled = new Set([...this.#work].flatMap((task) => task.unsettledIds()));
    for (const { reject } of this.#waiting.splice(0)) reject(new CloseTimeoutError([...unsettled]));
  }

  closeDispatchers(): void {
    for (const timer of this.#timers.splice(0)) timer.clear();
    const drained = this.#drained;
    void this.#dispose()
      .catch((error: unknown) => this.#waiting.splice(0).forEach(({ reject }) => reject(error)))
      .then(() => drained && this.actor.send({ type: 'dispatchers.closed' }));
  }

  reportClosed(): void {
    if (this.#enlisted) this.registry.#dependants!.delete(this.#enlisted);
    this.#dependants?.clear();
    for (const { resolve } of this.#waiting.splice(0)) resolve();
  }

  #after(delayMs: number, callback: () => void): void {
    if (this.#drained) return;
    const timer = new Timer(this.clock);
    this.#timers.push(timer);
    timer.set(delayMs, callback);
  }

  #dispose(): Promise<unknown> {
    // A failure is not remembered: what was overdue at one close may have ended by the next.
    this.#disposal ??= this.#settings.dispose?.(this.#closeOptions).catch((error: unknown) => {
      this.#disposal = undefined;
      throw error;
    });
    // An owner that is closing by itself runs a chart under this one, which must not end first.
    const dependants = this.#dependants?.closeAll((owner) =>
      this.#drained && owner.#closing ? toPromise(owner.actor) : owner.#dispose(),
    );
    return Promise.all([this.#disposal, dependants]);
  }
}
