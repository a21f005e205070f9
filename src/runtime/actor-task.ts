import type { AsyncResource } from 'node:async_hooks';
import { createActor, type AnyActor, type AnyActorRef, type AnyStateMachine, type EventObject } from 'xstate';
import type { Failure, Handle } from '../../machines/index.js';
import type { AiError } from './errors.js';
import { memoized } from './memoized.js';
import { Task } from './task.js';

/** A task whose life is a chart's: it carries out the chart's commands, and ends when the chart does. */
export abstract class ActorTask<Event extends EventObject> extends Task {
  #actor: AnyActor | undefined;
  #ended = false;
  /** Its chart has crashed, and it stays in the tree for the work that it started. */
  #lingering = false;
  #errors: Map<Failure, AiError> | undefined;

  /** The async context in which it runs the host's code. */
  abstract get context(): AsyncResource;

  get actor(): AnyActorRef {
    return this.#actor!;
  }

  override get actorId(): string {
    return this.id;
  }

  protected run<Input extends { readonly handle: Handle<unknown> }>(
    machine: AnyStateMachine,
    input: Input,
  ): void {
    // XState caches transitions for every event type that it sees, and a child's id is part of its done
    // event's type. An id for each actor would leak, so actors are named for their chart.
    const actor = (this.#actor = createActor(memoized(machine), {
      id: machine.id,
      parent: this.parent!.actor,
      input,
    }));
    // First, so that a span ends before its parent's does.
    this.probe = this.probe?.follow(actor, this.context) ?? this.probe;
    actor.subscribe({
      complete: () => this.#finish(input.handle),
      error: (thrown) => {
        this.#ended = true;
        try {
          this.onCrash(thrown);
        } finally {
          this.#lingering = true;
          this.#leaveIfIdle();
        }
      },
    });
    if (this.stopCode) this.onStop(this.stopCode);
    actor.start();
  }

  protected tell(event: Event): void {
    if (!this.#ended) this.#actor!.send(event);
    else this.#leaveIfIdle();
  }

  /** What a chart may know of an error. Events can cross in the mailbox, so the chart says which one counts. */
  protected failureOf(error: AiError): Failure {
    const failure = { code: error.code, effect: error.effect };
    (this.#errors ??= new Map()).set(failure, error);
    return failure;
  }

  protected errorOf(failure: Failure): AiError {
    return this.#errors!.get(failure)!;
  }

  /** An action threw, and the chart is gone. The caller still gets an outcome, and the work is told to stop. */
  protected abstract onCrash(thrown: unknown): void;

  /** Whether work that is no task, such as a transport, still runs. Its end must be followed by a `tell`. */
  protected hasNativeWork(): boolean {
    return false;
  }

  /** The work that outlived a crash has ended, so its slots can go back. */
  protected afterCrash(): void {}

  protected override onChildEnded(): void {
    this.#leaveIfIdle();
  }

  #leaveIfIdle(): void {
    if (!this.#lingering || this.hasLiveChildren() || this.hasNativeWork()) return;
    this.#lingering = false;
    this.afterCrash();
    this.end();
    // A chart that waits for its children looks again when one is done, which a crashed actor never says.
    const { parent } = this;
    if (parent instanceof ActorTask) parent.tell({ type: `xstate.done.actor.${this.#actor!.id}` });
  }

  #finish(handle: Handle<unknown>): void {
    this.#ended = true;
    this.end();
    handle.close();
  }
}
