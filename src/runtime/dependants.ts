import { ignore } from './isolate.js';

/** One member's place. `dispose` must not lead back to the member, or it would never be collected. */
export interface Dependant<T extends object> {
  readonly member: WeakRef<T>;
  readonly dispose: (() => Promise<unknown>) | undefined;
}

/**
 * Those whose resources a registry closes with its own. They are held weakly, so that a provider that is made
 * for one request and dropped does not pile up, and what it leaves open is closed when it is collected.
 */
export class Dependants<T extends object> {
  readonly #places = new Set<Dependant<T>>();
  readonly #collected = new FinalizationRegistry<Dependant<T>>((place) => void this.#bury(place));

  add(member: T, dispose: Dependant<T>['dispose']): Dependant<T> {
    const place = { member: new WeakRef(member), dispose };
    this.#places.add(place);
    this.#collected.register(member, place, place);
    return place;
  }

  delete(place: Dependant<T>): void {
    this.#places.delete(place);
    this.#collected.unregister(place);
  }

  clear(): void {
    for (const place of this.#places) this.delete(place);
  }

  /** Closes each member with `close`, and waits too for what the collected ones left. */
  closeAll(close: (member: T) => Promise<unknown>): Promise<unknown> {
    return Promise.all(
      [...this.#places].map((place) => {
        const member = place.member.deref();
        return member ? close(member) : this.#bury(place);
      }),
    );
  }

  async #bury(place: Dependant<T>): Promise<void> {
    await place.dispose?.().catch(ignore);
    this.delete(place);
  }
}
