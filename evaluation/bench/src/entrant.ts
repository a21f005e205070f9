import type { Child } from './child.js';
import type { Protocol, Row, Workload } from './row.js';
import type { ServerApi } from './server/main.js';
import type { WorkerApi } from './worker/main.js';

const roundCpuUs = 200_000;
const maxWarmUpCpuUs = 5_000_000;
const maxSettlingRounds = 15;
/** A round that beats every earlier one by more than this share shows that the JIT is still at work. */
const improvement = 0.03;

/** One contender on one workload: its warm-up, and its rounds. */
export class Entrant {
  /** The cost of one operation in each measured round: µs of CPU, or bytes of heap. */
  readonly samples: number[] = [];
  /** Anything that makes the samples less trustworthy. */
  readonly doubts = new Set<string>();
  #timesPerLane = 1;

  constructor(
    private readonly server: Child<ServerApi>,
    private readonly worker: Child<WorkerApi>,
    private readonly protocol: Protocol,
    private readonly metric: Row['metric'],
    private readonly workload: Workload,
  ) {}

  /** Runs the workload's warm-up, then goes on until two rounds running bring no gain. */
  async warmUp(): Promise<void> {
    if (this.metric === 'heap') {
      // The first round also allocates code and caches, which no stream owns.
      await this.#heapRound();
      return;
    }
    let best = Infinity;
    for (let done = 0, cpuUs = 0; done < this.workload.warmUp && cpuUs < maxWarmUpCpuUs;) {
      const operations = this.#operations;
      best = await this.#sizingRound();
      done += operations;
      cpuUs += best * operations;
    }
    for (let round = 0, level = 0; level < 2; round += 1) {
      if (round === maxSettlingRounds) {
        this.doubts.add('was still getting faster when its warm-up ended');
        return;
      }
      const cost = await this.#sizingRound();
      level = cost < best * (1 - improvement) ? 0 : level + 1;
      best = Math.min(best, cost);
    }
  }

  async measure(): Promise<void> {
    if (this.metric === 'heap') {
      this.samples.push(await this.#heapRound());
      return;
    }
    this.samples.push(await this.#cpuRound());
    const { requests, connections } = await this.server.ask('traffic');
    if (connections > requests / 10)
      this.doubts.add('opened a socket for over a tenth of the calls in a round');
  }

  get #operations(): number {
    return this.#timesPerLane * this.workload.atOnce;
  }

  /** A round that also sizes the next, so that fast and slow contenders are measured for about as long. */
  async #sizingRound(): Promise<number> {
    const { atOnce, minOperations = atOnce, paceMs } = this.workload;
    const cost = await this.#cpuRound();
    // A paced round lasts as long as the server makes it, however little CPU it takes.
    const operations = paceMs === undefined ? Math.max(minOperations, roundCpuUs / cost) : minOperations;
    this.#timesPerLane = Math.ceil(operations / atOnce);
    return cost;
  }

  #cpuRound(): Promise<number> {
    return this.#perOperation(() => this.worker.ask('run', this.#timesPerLane));
  }

  #heapRound(): Promise<number> {
    return this.#perOperation(async () => {
      // Everyone starts with no sockets, so each stream's own is counted whatever the pool would keep.
      await this.server.ask('closeConnections');
      const bytes = await this.worker.ask('openStreams');
      await this.server.ask('release');
      await this.worker.ask('finishStreams');
      return bytes;
    });
  }

  async #perOperation(round: () => Promise<number>): Promise<number> {
    await this.server.ask('expect', this.protocol, this.workload);
    const total = await round();
    const { requests } = await this.server.ask('traffic');
    if (requests !== this.#operations) {
      throw new Error(`The server saw ${requests} requests for ${this.#operations} operations.`);
    }
    return total / this.#operations;
  }
}
