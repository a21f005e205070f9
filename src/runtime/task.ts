import type { AnyActorRef } from 'xstate';
import type { Probe } from './details.js';
import { AiError, type AiErrorFacts } from './errors.js';
import { Roster, type Entry } from './roster.js';

/** Why work is told to stop: its caller gave up, or its owner is closing. */
export type StopCode = 'cancelled' | 'closed';

const STOP_MESSAGES: Record<StopCode, string> = {
  cancelled: 'The call was cancelled by its caller.',
  closed:
    'What was called is closing, or its registry is. Make a new one, or allow more time with close({ graceMs }).',
};

export const stopError = (code: StopCode, facts?: AiErrorFacts): AiError =>
  new AiError(code, STOP_MESSAGES[code], facts);

/** Whoever waits for a task before closing. */
export interface Keeper {
  hold(task: Task): Holding;
  release(holding: Holding): void;
}

/** A task's place with its keeper, and with each one above that. */
export interface Holding {
  readonly entry: Entry<Task>;
  readonly above: Holding | undefined;
}

let lastTaskNumber = 0;

/**
 * A node in the tree of running work. XState does not supervise actors that are made with a `parent`, so
 * this tree does: a stop travels down it, and a close waits until it is empty.
 */
export abstract class Task {
  readonly id: string;
  protected readonly parent: Task | undefined;
  /** The tracer's probe of this task, or of the nearest one above that has one. */
  protected probe: Probe | undefined;
  readonly #keeper: Keeper | undefined;
  readonly #holding: Holding | undefined;
  readonly #amongSiblings: Entry<Task> | undefined;
  #children: Roster<Task> | undefined;
  #stopCode: StopCode | undefined;
  #left = false;

  constructor(kind: string, parent: Task | undefined, keeper: Keeper | undefined) {
    this.id = `${kind}-${++lastTaskNumber}`;
    this.parent = parent;
    this.#keeper = keeper;
    this.#holding = keeper?.hold(this);
    if (!parent) return;
    this.#amongSiblings = (parent.#children ??= new Roster()).add(this);
    this.#stopCode = parent.#stopCode;
    this.probe = parent.probe;
  }

  /**
   * Stops these tasks and all beneath them. All are marked before any is told, or the slot that the first
   * gives up would dispatch one that is about to be stopped.
   */
  static stop(tasks: Iterable<Task>, code: StopCode): void {
    const marked: Task[] = [];
    const mark = (task: Task): void => {
      if (task.#stopCode) return;
      task.#stopCode = code;
      marked.push(task);
      for (const child of task.#children ?? []) mark(child);
    };
    for (const task of tasks) mark(task);
    for (const task of marked) if (!task.#left) task.onStop(code);
  }

  /** The actor under which the actors of this task's children hang. */
  abstract get actor(): AnyActorRef;

  /** The id by which that actor's chart knows itself, unless it is the registry. */
  get actorId(): string | undefined {
    return undefined;
  }

  get stopCode(): StopCode | undefined {
    return this.#stopCode;
  }

  hasLiveChildren(): boolean {
    return this.#children !== undefined && this.#children.size > 0;
  }

  /** The ids of the tasks at the tips of this branch: the ones that the rest are waiting for. */
  unsettledIds(): string[] {
    return this.#children?.size ? [...this.#children].flatMap((child) => child.unsettledIds()) : [this.id];
  }

  stopChildren(code: StopCode): void {
    Task.stop(this.#children ?? [], code);
  }

  protected onStop(_code: StopCode): void {}

  protected onChildEnded(): void {}

  /** Leaves the tree. Call it once, when all native work has ended. */
  protected end(): void {
    this.#left = true;
    this.#keeper?.release(this.#holding!);
    if (!this.parent) return;
    this.parent.#children!.remove(this.#amongSiblings!);
    this.parent.onChildEnded();
  }
}
