import { fork, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';

/**
 * A contender is idle while the others warm up. After 8 s of that, V8 would shrink its heap, and its next ten
 * rounds would cost up to twice as much.
 */
const FLAGS = ['--expose-gc', '--no-memory-reducer'];

type Methods<Api> = Record<keyof Api, (...args: never[]) => unknown>;
type Reply = { readonly value: unknown } | { readonly error: string };

const answerTimeoutMs = 120_000;

/** A module in a process of its own, asked one thing at a time. */
export class Child<Api extends Methods<Api>> {
  readonly #process: ChildProcess;
  readonly #exited = new AbortController();

  constructor(module: URL, env: NodeJS.ProcessEnv = {}) {
    // Neither the parent's flags nor its environment are passed on: a loader, a proxy or an SDK's
    // own variables would change what is measured, or where it connects.
    this.#process = fork(module, { execArgv: FLAGS, env, stdio: ['ignore', 2, 2, 'ipc'] });
    this.#process.on('exit', (code, signal) => this.#exited.abort(`The process ended (${signal ?? code}).`));
  }

  async ask<Name extends keyof Api>(
    method: Name,
    ...args: Parameters<Api[Name]>
  ): Promise<Awaited<ReturnType<Api[Name]>>> {
    const signal = AbortSignal.any([this.#exited.signal, AbortSignal.timeout(answerTimeoutMs)]);
    this.#process.send({ method, args });
    const [reply] = (await once(this.#process, 'message', { signal })) as [Reply];
    if ('error' in reply) throw new Error(reply.error);
    return reply.value as Awaited<ReturnType<Api[Name]>>;
  }

  stop(): void {
    this.#process.kill();
  }
}

/** Answers the parent's `ask`, and ends this process when the parent goes. */
export function serve<Api extends Methods<Api>>(api: Api): void {
  const run = async (method: keyof Api, args: never[]): Promise<unknown> => await api[method](...args);
  process.on('disconnect', () => process.exit());
  process.on('message', ({ method, args }: { method: keyof Api; args: never[] }) => {
    run(method, args).then(
      (value) => process.send?.({ value }),
      (error: unknown) => process.send?.({ error: error instanceof Error ? error.stack : String(error) }),
    );
  });
}
