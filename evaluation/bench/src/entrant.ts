import { Child } from './child.js';
import type { Metric } from './row.js';
import type { ServerApi } from './server/main.js';
import type { Assignment, WorkerApi } from './worker/main.js';
import { requestsPerOperation } from './workload.js';

const roundUs = 200_000;
const maxWarmUpUs = 5_000_000;
const maxSettlingRounds = 15;
/** A round that beats every earlier one by more than this share shows that the JIT is still at work. */
const improvement = 0.03;
/** An operation that takes this long has warmed its own loops. */
const selfWarmingUs = 1_000_000;

/** One contender on one workload, and what its rounds found. */
export abstract class Measured {
  /** The cost of one operation in each measured round: µs, or bytes of heap. */
  readonly samples: number[] = [];
  /** The snapshots that one operation read in each measured round. */
  readonly snapshots: number[] = [];
  /** Anything that makes the samples less trustworthy. */
  readonly doubts = new Set<string>();

  constructor(
    protected readonly server: Child<ServerApi>,
    protected readonly assignment: Assignment,
  ) {}

  abstract measure(): Promise<void>;

  /** Runs a round, and throws unless the server saw exactly the requests of this many operations. */
  protected async counted<Outcome>(operations: number, round: () => Promise<Outcome>): Promise<Outcome> {
    const { protocol, workload } = this.assignment;
    await this.server.ask('expect', protocol, workload);
    const outcome = await round();
    const { requests } = await this.server.ask('traffic');
    if (requests !== operations * requestsPerOperation(workload)) {
      throw new Error(`The server saw ${requests} requests for ${operations} operations.`);
    }
    return outcome;
  }
}

/** A contender that gets a new process for each answer. */
export class ColdEntrant extends Measured {
  #startsPerRound = 1;

  /** Brings the contender's files into the system's cache. */
  async warmUp(): Promise<void> {
    await this.#start();
    this.#startsPerRound = this.assignment.workload.minOperations ?? 1;
  }

  async measure(): Promise<void> {
    for (let done = 0; done < this.#startsPerRound; done += 1) this.samples.push(await this.#start());
  }

  #start(): Promise<number> {
    const worker = new Child<WorkerApi>(new URL('worker/main.js', import.meta.url));
    return this.counted(1, () => worker.ask('firstAnswer', this.assignment)).finally(() => worker.stop());
  }
}

/** A contender in a process that lasts: its warm-up, and its rounds. */
export class Entrant extends Measured {
  #timesPerLane = 1;

  constructor(
    server: Child<ServerApi>,
    private readonly worker: Child<WorkerApi>,
    private readonly metric: Metric,
    assignment: Assignment,
  ) {
    super(server, assignment);
  }

  /** Runs this share of the workload's warm-up, then goes on until two rounds running bring no gain. */
  async warmUp(share: number): Promise<void> {
    if (this.metric === 'heap') {
      // The first round also allocates code and caches, which no stream owns.
      await this.#heapRound();
      return;
    }
    let best = Infinity;
    for (let done = 0, us = 0; done < this.assignment.workload.warmUp * share && us < maxWarmUpUs * share;) {
      const operations = this.#operations;
      best = await this.#sizingRound();
      done += operations;
      us += best * operations;
    }
    if (best > selfWarmingUs) return;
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
    const { cost, snapshots } = await this.#timedRound();
    this.samples.push(cost);
    this.snapshots.push(snapshots);
    const { requests, connections } = await this.server.ask('traffic');
    // A socket costs nothing beside an operation that fills a round.
    if (connections > Math.max(1, requests / 10))
      this.doubts.add('opened a socket for over a tenth of the calls in a round');
  }

  get #operations(): number {
    return this.#timesPerLane * this.assignment.workload.atOnce;
  }

  /** A round that also sizes the next, so that fast and slow contenders are measured for about as long. */
  async #sizingRound(): Promise<number> {
    const { atOnce, minOperations = atOnce, paceMs } = this.assignment.workload;
    const { cost } = await this.#timedRound();
    // A paced round lasts as long as the server makes it, however little CPU it takes.
    const operations = paceMs === undefined ? Math.max(minOperations, roundUs / cost) : minOperations;
    this.#timesPerLane = Math.ceil(operations / atOnce);
    return cost;
  }

  async #timedRound(): Promise<{ cost: number; snapshots: number }> {
    const operations = this.#operations;
    const { cpuUs, wallUs, snapshots } = await this.counted(operations, () =>
      this.worker.ask('run', this.#timesPerLane),
    );
    return {
      cost: (this.metric === 'rate' ? wallUs : cpuUs) / operations,
      snapshots: snapshots / operations,
    };
  }

  #heapRound(): Promise<number> {
    return this.counted(this.#operations, async () => {
      // Everyone starts with no sockets, so each stream's own is counted whatever the pool would keep.
      await this.server.ask('closeConnections');
      const bytes = await this.worker.ask('openStreams');
      await this.server.ask('release');
      await this.worker.ask('finishStreams');
      return bytes / this.#operations;
    });
  }
}
