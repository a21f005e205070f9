import type { AnyActorRef } from 'xstate';
import type { Effect } from '../../machines/index.js';
import type { Owner } from './owner.js';
import { Roster, type Entry } from './roster.js';
import { Task } from './task.js';

/** The tasks that watch one of the host's signals, through a single listener however many they are. */
class SignalWatch extends Roster<Task> {
  handleEvent(): void {
    Task.stop(this, 'cancelled');
  }
}

const watches = new WeakMap<AbortSignal, SignalWatch>();

function watch(signal: AbortSignal, task: Task): Entry<Task> {
  const tasks = watches.getOrInsertComputed(signal, () => new SignalWatch());
  if (tasks.size === 0) signal.addEventListener('abort', tasks);
  return tasks.add(task);
}

function unwatch(signal: AbortSignal, entry: Entry<Task>): void {
  const tasks = watches.get(signal)!;
  tasks.remove(entry);
  if (tasks.size === 0) signal.removeEventListener('abort', tasks);
}

/** One call by the host: the top of a tree of work, held by the owner that was called. */
export class RootTask extends Task {
  readonly callNumber: number;
  /** The requests that have been dispatched beneath it. */
  dispatches = 0;
  /** What those that failed may have done, which a later success does not undo. */
  effect: Effect = 'none';
  readonly #owner: Owner;
  readonly #signal: AbortSignal | undefined;
  readonly #watching: Entry<Task> | undefined;
  #reported = false;
  #ended = false;
  #onEnded: (() => void) | undefined;

  constructor(owner: Owner, callNumber: number, signal: AbortSignal | undefined) {
    super('root', undefined, owner);
    this.callNumber = callNumber;
    this.probe = owner.probe;
    this.#owner = owner;
    this.#signal = signal;
    this.#watching = signal && watch(signal, this);
  }

  get actor(): AnyActorRef {
    return this.#owner.registry.actor;
  }

  cancel(): void {
    Task.stop([this], 'cancelled');
  }

  /** The caller has its outcome. The task ends as soon as the work beneath it has. */
  reported(): void {
    if (this.#signal && !this.#reported) unwatch(this.#signal, this.#watching!);
    this.#reported = true;
    this.onChildEnded();
  }

  whenEnded(callback: () => void): void {
    this.#onEnded = callback;
  }

  protected override onChildEnded(): void {
    if (!this.#reported || this.#ended || this.hasLiveChildren()) return;
    this.#ended = true;
    this.#onEnded?.();
    this.end();
  }
}
