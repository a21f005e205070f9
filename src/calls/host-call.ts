import type { AnyActorRef } from 'xstate';
import { Timer } from '../runtime/clock.js';
import { AiError } from '../runtime/errors.js';
import { stopError, Task, type StopCode } from '../runtime/task.js';
import type { Scope } from './dispatch.js';

const timeoutError = (what: string): AiError =>
  new AiError('timeout', `The deadline passed while waiting for ${what}. Raise timeoutMs.`);

/** Code that is not ours and has no chart, such as `authenticate`, as a task of the call that waits for it. */
class HostCall extends Task {
  readonly #scope: Scope;
  readonly #aborter = new AbortController();
  readonly #deadline: Timer;
  #reject!: (error: unknown) => void;

  constructor(kind: string, scope: Scope) {
    super(kind, scope.root, undefined);
    this.#scope = scope;
    this.#deadline = new Timer(scope.owner.clock);
  }

  get actor(): AnyActorRef {
    return this.#scope.root.actor;
  }

  run<T>(what: string, work: (signal: AbortSignal) => T | PromiseLike<T>): Promise<T> {
    const { context, deadlineAt, owner } = this.#scope;
    return new Promise<T>((resolve, reject) => {
      this.#reject = reject;
      this.#deadline.set(deadlineAt - owner.clock.now(), () => this.#giveUp(timeoutError(what)));
      const running = context.runInAsyncScope(async () => work(this.#aborter.signal));
      void running.then(resolve, reject).then(() => {
        this.#deadline.clear();
        this.end();
      });
    });
  }

  protected override onStop(code: StopCode): void {
    this.#giveUp(stopError(code));
  }

  #giveUp(error: AiError): void {
    this.#deadline.clear();
    this.#reject(error);
    this.#scope.context.runInAsyncScope(() => this.#aborter.abort());
  }
}

/**
 * Awaits `work` within a scope. A stop or the deadline rejects at once and aborts the signal, and closing
 * still waits for the work itself to end.
 */
export function callHost<T>(
  what: string,
  scope: Scope,
  work: (signal: AbortSignal) => T | PromiseLike<T>,
): Promise<T> {
  const { stopCode } = scope.root;
  if (stopCode) return Promise.reject(stopError(stopCode));
  if (scope.owner.clock.now() >= scope.deadlineAt) return Promise.reject(timeoutError(what));
  return new HostCall(what.replaceAll(' ', '-'), scope).run(what, work);
}
