import { writeFile } from 'node:fs/promises';
import { Session } from 'node:inspector/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { serve } from '../child.js';
import type { Family, Operation, Served, Setup } from '../contenders/contender.js';
import type { ContenderName } from '../contenders/index.js';
import { modelFor, prompt } from '../content.js';
import { answer } from '../work/answer.js';
import { operations, type Protocol, type Workload } from '../workload.js';
import { injectedFetch } from './fetches.js';
import { inLanes, verified } from './verified.js';

/** Who does what, and against which server. */
export interface Assignment {
  readonly name: ContenderName;
  readonly protocol: Protocol;
  readonly origin: string;
  readonly workload: Workload;
}

/** The totals of one round. */
export interface Round {
  readonly cpuUs: number;
  readonly wallUs: number;
  readonly snapshots: number;
}

const owners: { close(): unknown }[] = [];
const inspector = new Session();
let job: { readonly workload: Workload; readonly operation: Operation | Served; readonly expected: string };
let heldStreams: Promise<unknown>;

const own: Setup['own'] = (owner) => {
  owners.push(owner);
  return owner;
};

/** The least that a peer's caller could do about a failure. Sluice has its policies and repairs. */
const askingAgain =
  (operation: Operation): Operation =>
  (emit) =>
    operation(emit).catch(() => operation(emit));

async function settledHeapBytes(): Promise<number> {
  // Closed sockets and finalizers let go of memory only in a later turn of the event loop.
  for (let pass = 0; pass < 3; pass += 1) {
    await sleep(20);
    gc!();
  }
  return process.memoryUsage().heapUsed;
}

const api = {
  async prepare({ name, protocol, origin, workload }: Assignment): Promise<void> {
    const family = (await import(
      `../contenders/${name}/${operations[workload.operation].family}.js`
    )) as Family;
    const injected = injectedFetch(workload, own);
    const setup = {
      protocol,
      origin,
      model: modelFor(protocol, workload),
      workload,
      prompt: prompt(workload),
      injected,
      own,
    };
    const operation = await family[workload.operation](setup);
    job = {
      workload,
      operation: workload.firstReply && name !== 'sluice' ? askingAgain(operation as Operation) : operation,
      expected: answer(workload).join(''),
    };
  },

  /** Runs the operation this many times in each of `atOnce` lanes. */
  async run(timesPerLane: number): Promise<Round> {
    const { workload, operation, expected } = job;
    let snapshots = 0;
    const startedMs = performance.now();
    const before = process.cpuUsage();
    if ('round' in operation) await operation.round(timesPerLane);
    else snapshots = await inLanes(workload.atOnce, timesPerLane, () => verified(operation, expected));
    const { user, system } = process.cpuUsage(before);
    return { cpuUs: user + system, wallUs: (performance.now() - startedMs) * 1000, snapshots };
  },

  /** Imports the contender, makes its client and gets one answer. Returns the µs of wall time that took. */
  async firstAnswer(assignment: Assignment): Promise<number> {
    const startedMs = performance.now();
    await api.prepare(assignment);
    await api.run(1);
    return (performance.now() - startedMs) * 1000;
  },

  /** Opens `atOnce` streams and reads them up to the server's pause. Returns the heap's growth in bytes. */
  async openStreams(): Promise<number> {
    const { workload, operation, expected } = job;
    const charactersAtHold = answer(workload).slice(0, workload.holdAfterDeltas).join('').length;
    const before = await settledHeapBytes();
    await new Promise<void>((resolve, reject) => {
      let held = 0;
      const onProgress = (characters: number): void => {
        if (characters === charactersAtHold && ++held === workload.atOnce) resolve();
      };
      const open = (): Promise<unknown> => verified(operation as Operation, expected, onProgress);
      heldStreams = Promise.all(Array.from({ length: workload.atOnce }, open));
      heldStreams.catch(reject);
    });
    return (await settledHeapBytes()) - before;
  },

  async finishStreams(): Promise<void> {
    await heldStreams;
  },

  async startProfile(): Promise<void> {
    inspector.connect();
    await inspector.post('Profiler.enable');
    await inspector.post('Profiler.setSamplingInterval', { interval: 200 });
    await inspector.post('Profiler.start');
  },

  async saveProfile(path: string): Promise<void> {
    const { profile } = await inspector.post('Profiler.stop');
    inspector.disconnect();
    await writeFile(path, JSON.stringify(profile));
  },

  async closeClients(): Promise<void> {
    for (const owner of owners.splice(0).reverse()) await owner.close();
  },
};

export type WorkerApi = typeof api;
serve(api);
