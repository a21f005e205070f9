import { join } from 'node:path';
import type { Certificate } from './certificate.js';
import { Child } from './child.js';
import type { Contender } from './contenders/index.js';
import { ColdEntrant, Entrant, type Measured } from './entrant.js';
import type { Options } from './options.js';
import type { Row } from './row.js';
import type { ServerApi } from './server/main.js';
import type { WorkerApi } from './worker/main.js';
import type { Protocol, Workload } from './workload.js';

/** A contender's column, or `baseline` for Sluice on the workload that a row compares it with. */
export type Column = Contender['column'] | 'baseline';

export interface Result {
  readonly row: Row;
  readonly protocol: Protocol;
  readonly medians: Partial<Record<Column, number>>;
  /** Snapshots of partial output in one operation. */
  readonly snapshots: Partial<Record<Column, number>>;
  readonly doubts: readonly string[];
}

interface Entry {
  readonly column: Column;
  readonly worker?: Child<WorkerApi>;
  readonly entrant: Measured;
}

/** The heap hardly varies between rounds, and each takes several full collections. */
const maxHeapRounds = 3;
const repeatedWarmUpShare = 0.2;

/** One protocol's server and one process for each contender, which last from row to row. */
export class Arena {
  #server: Child<ServerApi> | undefined;
  readonly #workers = new Map<Column, Child<WorkerApi>>();
  readonly #origins = new Map<Certificate | undefined, string>();
  /** The longest warm-up that each process has had on each operation. */
  readonly #warmUps = new Map<string, number>();

  constructor(
    private readonly protocol: Protocol,
    private readonly options: Options,
    private readonly certificate: Certificate | undefined,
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
    for (const { worker } of entries) await worker?.ask('closeClients');

    return {
      row,
      protocol: this.protocol,
      medians: Object.fromEntries(entries.map(({ column, entrant }) => [column, median(entrant.samples)])),
      snapshots: Object.fromEntries(
        entries.map(({ column, entrant }) => [column, median(entrant.snapshots)]),
      ),
      doubts: entries.flatMap(({ column, entrant }) =>
        [...entrant.doubts].map((doubt) => `${column} ${doubt}`),
      ),
    };
  }

  stop(): void {
    for (const child of [...this.#workers.values(), this.#server]) child?.stop();
  }

  async #enter(row: Row, { name }: Contender, column: Column, workload: Workload): Promise<Entry> {
    const server = (this.#server ??= new Child(new URL('server/main.js', import.meta.url)));
    const assignment = {
      name,
      protocol: this.protocol,
      origin: await this.#origin(server, workload),
      workload,
    };
    if (row.metric === 'cold') {
      const entrant = new ColdEntrant(server, assignment);
      if (!this.options.quick) await entrant.warmUp();
      return { column, entrant };
    }

    const env = this.certificate && { NODE_EXTRA_CA_CERTS: this.certificate.certFile };
    const worker = this.#workers.get(column) ?? new Child(new URL('worker/main.js', import.meta.url), env);
    this.#workers.set(column, worker);
    await worker.ask('prepare', assignment);
    const entrant = new Entrant(server, worker, row.metric, assignment);
    if (!this.options.quick) await entrant.warmUp(this.#warmUpShare(column, workload));
    return { column, worker, entrant };
  }

  async #origin(server: Child<ServerApi>, { tls }: Workload): Promise<string> {
    const certificate = tls ? this.certificate : undefined;
    const origin = this.#origins.get(certificate) ?? (await server.ask('listen', certificate));
    this.#origins.set(certificate, origin);
    return origin;
  }

  /** A process that has had as long a warm-up on the same operation and transport has little left to compile. */
  #warmUpShare(column: Column, { operation, fetch, warmUp }: Workload): number {
    const key = `${column} ${operation} ${fetch}`;
    if (warmUp <= (this.#warmUps.get(key) ?? 0)) return repeatedWarmUpShare;
    this.#warmUps.set(key, warmUp);
    return 1;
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
  if (samples.length === 0) return 0;
  const sorted = samples.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)]! + sorted[Math.ceil(middle)]!) / 2;
}
