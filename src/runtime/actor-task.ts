import type { AsyncResource } from 'node:async_hooks';
import { createActor, type AnyActor, type AnyActorRef, type AnyStateMachine, type EventObject } from 'xstate';
import type { Failure } from '../../machines/index.js';
import type { AiError } from './errors.js';
import { Task } from './task.js';

/** A task whose life is a chart's: it carries out the chart's commands, and ends when the chart does. */
export abstract class ActorTask<Event extends EventObject> extends Task {
  #actor: AnyActor | undefined;
  #ended = false;
  #errors: Map<Failure, AiError> | undefined;

  /** The async context in which it runs the host's code. */
  abstract get context(): AsyncResource;

  get actor(): AnyActorRef {
    return this.#actor!;
  }

  override get actorId(): string {
    return this.id;
  }

  protected run(machine: AnyStateMachine, input: object): void {
    // XState caches transitions for every event type that it sees, and a child's id is part of its done
    // event's type. An id for each actor would leak, so actors are named for their chart.
    const actor = (this.#actor = createActor(machine, { id: machine.id, parent: this.parent!.actor, input }));
    // First, so that a span ends before its parent's does.
    this.probe = this.probe?.follow(actor, this.context) ?? this.probe;
    actor.subscribe({
      complete: () => this.#finish(),
      error: (thrown) => {
        this.#ended = true;
        this.onCrash(thrown);
        this.#finish();
      },
    });
    if (this.stopCode) this.onStop(this.stopCode);
    actor.start();
  }

  protected tell(event: Event): void {
    if (!this.#ended) this.#actor!.send(event);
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

  /** An action threw, and the chart is gone. The caller still gets an outcome, and slots still go back. */
  protected abstract onCrash(thrown: unknown): void;

  #finish(): void {
    this.#ended = true;
    this.end();
  }
}
