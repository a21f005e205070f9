import type { AnyActorRef } from 'xstate';
import type { Owner } from './owner.js';
import { Task } from './task.js';

/** A promise that no caller waits for, such as a write to a store, but that its owner's close does. */
export class Errand extends Task {
  readonly #owner: Owner;

  constructor(kind: string, owner: Owner, work: Promise<unknown>) {
    super(kind, undefined, owner);
    this.#owner = owner;
    const end = (): void => this.end();
    work.then(end, end);
  }

  get actor(): AnyActorRef {
    return this.#owner.registry.actor;
  }
}
