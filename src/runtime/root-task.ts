import type { AnyActorRef } from 'xstate';
import type { Owner } from './owner.js';
import { Task } from './task.js';

/** The tasks that watch one of the host's signals, through a single listener however many they are. */
class SignalWatch extends Set<Task> {
  handleEvent(): void {
    Task.stop(this, 'cancelled');
  }
}

const watches = new WeakMap<AbortSignal, SignalWatch>();

function watch(signal: AbortSignal, task: Task): void {
  let tasks = watches.get(signal);
  if (!tasks) watches.set(signal, (tasks = new SignalWatch()));
  if (tasks.size === 0) signal.addEventListener('abort', tasks);
  tasks.add(task);
}

function unwatch(signal: AbortSignal, task: Task): void {
  const tasks = watches.get(signal)!;
  tasks.delete(task);
  if (tasks.size === 0) signal.removeEventListener('abort', tasks);
}

/** One call by the host: the top of a tree of work, held by the owner that was called. */
export class RootTask extends Task {
  readonly callNumber: number;
  /** The requests that have been dispatched beneath it. */
  dispatches = 0;
  readonly #owner: Owner;
  readonly #signal: AbortSignal | undefined;
  #reported = false;
  #onEnded: (() => void) | undefined;

  constructor(owner: Owner, callNumber: number, signal: AbortSignal | undefined) {
    super('root', undefined, owner);
    this.callNumber = callNumber;
    this.probe = owner.probe;
    this.#owner = owner;
    this.#signal = signal;
    if (signal) watch(signal, this);
  }

  get actor(): AnyActorRef {
    return this.#owner.registry.actor;
  }

  cancel(): void {
    Task.stop([this], 'cancelled');
  }

  /** The caller has its outcome. The task ends as soon as the work beneath it has. */
  reported(): void {
    this.#reported = true;
    if (this.#signal) unwatch(this.#signal, this);
    this.onChildEnded();
  }

  whenEnded(callback: () => void): void {
    this.#onEnded = callback;
  }

  protected override onChildEnded(): void {
    if (!this.#reported || this.hasLiveChildren()) return;
    this.#onEnded?.();
    this.end();
  }
}
