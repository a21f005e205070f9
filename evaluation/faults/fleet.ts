import { fork, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import type { Command, Notice, Setup, Window } from './protocol.js';
import { until } from './support.js';

/** A replica's process, and what it has said. */
export class Replica {
  readonly notices: Notice[] = [];
  /** Where each of its runs is, by order. */
  readonly windows = new Map<string, Window>();
  /** Where its runs were when it heard SIGTERM. */
  drainedAt: Window[] = [];
  /** Its signal or exit code, once all that it said has been read. */
  ending: string | number | undefined;
  readonly closed: Promise<unknown>;
  readonly child: ChildProcess;

  constructor(program: string, setup: Setup) {
    const child = fork(program, [JSON.stringify(setup)], { execArgv: ['--no-warnings'] });
    const kill = (): void => void child.kill('SIGKILL');
    process.on('exit', kill);
    child.on('message', (notice: Notice) => this.#hear(notice));
    this.closed = once(child, 'close').then(() => {
      process.off('exit', kill);
      this.ending = child.signalCode ?? child.exitCode!;
    });
    this.child = child;
  }

  /** A command to a replica that has just died is lost, as a request to it would be. */
  send(command: Command): void {
    this.child.send(command, () => {});
  }

  said<Type extends Notice['type']>(type: Type): (Notice & { type: Type })[] {
    return this.notices.filter((notice): notice is Notice & { type: Type } => notice.type === type);
  }

  #hear(notice: Notice): void {
    if (notice.type === 'entered') return void this.windows.set(notice.order, notice.window);
    if (notice.type === 'ended') this.windows.delete(notice.order);
    if (notice.type === 'draining') this.drainedAt = [...this.windows.values()];
    this.notices.push(notice);
  }
}

/** Three replicas, and all that came before them. */
export class Fleet {
  readonly all: Replica[] = [];
  readonly #start: () => Replica;

  constructor(program: string, setup: Setup) {
    this.#start = () => new Replica(program, setup);
  }

  get live(): Replica[] {
    return this.all.filter(({ ending }) => ending === undefined);
  }

  /** Replaces those that have ended, and waits until all are ready. */
  async fill(): Promise<Replica[]> {
    while (this.live.length < 3) this.all.push(this.#start());
    const { live } = this;
    const isReady = (replica: Replica): boolean => replica.said('ready').length > 0;
    await until(() => live.every((replica) => isReady(replica) || replica.ending !== undefined));
    if (!live.every(isReady)) throw new Error('A replica did not start.');
    return live;
  }

  async close(): Promise<void> {
    for (const { child } of this.live) child.kill('SIGKILL');
    await Promise.all(this.all.map(({ closed }) => closed));
  }
}
