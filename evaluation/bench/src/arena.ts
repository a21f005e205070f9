import { join } from 'node:path';
import { Child } from './child.js';
import type { Contender } from './contenders/index.js';
import { Entrant } from './entrant.js';
import type { Options } from './options.js';
import type { Protocol, Row, Workload } from './row.js';
import type { ServerApi } from './server/main.js';
import type { WorkerApi } from './worker/main.js';

/** A contender's column, or `baseline` for Sluice on the workload that a row compares it with. */
export type Column = Contender['column'] | 'baseline';

export interface Result {
  readonly row: Row;
  readonly protocol: Protocol;
  readonly medians: Partial<Record<Column, number>>;
  readonly doubts: readonly string[];
}

interface Entry {
  readonly column: Column;
  readonly worker: Child<WorkerApi>;
  readonly entrant: Entrant;
}

/** The heap hardly varies between rounds, and each takes several full collections. */
const maxHeapRounds = 3;

/** One protocol's server and one process for each contender, which last from row to row. */
export class Arena {
  readonly #server = new Child<ServerApi>(new URL('server/main.js', import.meta.url));
  readonly #workers = new Map<Column, Child<WorkerApi>>();
  #origin: string | undefined;

  constructor(
    private readonly protocol: Protocol,
    private readonly options: Options,
  ) {}

  async measure(row: Row, contenders: readonly Contender[]): Promise<Result> {
    const entries: Entry[] = [];
    for (const contender of contenders) {
      entries.push(await this.#enter(row, contender, contender.column, row.workload));
      if (contender.column === 'sluice' && row.target.kind === 'baseline') {
        entries.push(await this.#enter(row, contender, 'baseline', row.target.baseline));
      }
    }

    const { profileDirectory, rounds } = this.options;
    const ours = entries.find(({ column }) => column === 'sluice')?.worker;
    if (profileDirectory) await ours?.ask('startProfile');
    await interleave(entries, row.metric === 'heap' ? Math.min(rounds, maxHeapRounds) : rounds);
    if (profileDirectory) {
      await ours?.ask('saveProfile', join(profileDirectory, `${this.protocol}-${row.id}.cpuprofile`));
    }
    for (const { worker } of entries) await worker.ask('closeClients');

    return {
      row,
      protocol: this.protocol,
      medians: Object.fromEntries(entries.map(({ column, entrant }) => [column, median(entrant.samples)])),
      doubts: entries.flatMap(({ column, entrant }) =>
        [...entrant.doubts].map((doubt) => `${column} ${doubt}`),
      ),
    };
  }

  stop(): void {
    for (const child of [...this.#workers.values(), this.#server]) child.stop();
  }

  async #enter(row: Row, { name }: Contender, column: Column, workload: Workload): Promise<Entry> {
    this.#origin ??= await this.#server.ask('listen');
    const worker = this.#workers.get(column) ?? new Child(new URL('worker/main.js', import.meta.url));
    this.#workers.set(column, worker);
    await worker.ask('prepare', name, this.protocol, this.#origin, workload);
    const entrant = new Entrant(this.#server, worker, this.protocol, row.metric, workload);
    if (!this.options.quick) await entrant.warmUp();
    return { column, worker, entrant };
  }
}

/** Takes turns, each round starting one place later, so that a slow spell falls on everyone. */
async function interleave(entries: readonly Entry[], rounds: number): Promise<void> {
  for (let round = 0; round < rounds; round += 1) {
    const first = round % entries.length;
    for (const { entrant } of [...entries.slice(first), ...entries.slice(0, first)]) await entrant.measure();
  }
}

function median(samples: readonly number[]): number {
  const sorted = samples.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)]! + sorted[Math.ceil(middle)]!) / 2;
}
