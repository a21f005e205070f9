import { writeFile } from 'node:fs/promises';
import { Session } from 'node:inspector/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { serve } from '../child.js';
import type { Operation, Operations, Setup } from '../contenders/contender.js';
import type { ContenderName } from '../contenders/index.js';
import { answer, models, prompt } from '../content.js';
import type { Protocol, Workload } from '../row.js';
import { verified } from './verified.js';

const owners: { close(): Promise<unknown> }[] = [];
const inspector = new Session();
let job: { readonly workload: Workload; readonly operation: Operation; readonly expected: string };
let heldStreams: Promise<unknown>;

async function settledHeapBytes(): Promise<number> {
  // Closed sockets and finalizers let go of memory only in a later turn of the event loop.
  for (let pass = 0; pass < 3; pass += 1) {
    await sleep(20);
    gc!();
  }
  return process.memoryUsage().heapUsed;
}

const api = {
  async prepare(name: ContenderName, protocol: Protocol, origin: string, workload: Workload): Promise<void> {
    const operations = (await import(`../contenders/${name}.js`)) as Operations;
    const own: Setup['own'] = (owner) => {
      owners.push(owner);
      return owner;
    };
    const setup = { protocol, origin, model: models[protocol], workload, prompt: prompt(workload), own };
    job = { workload, operation: operations[workload.operation](setup), expected: answer(workload).join('') };
  },

  /** Runs the operation this many times in each of `atOnce` lanes. Returns the µs of CPU that took. */
  async run(timesPerLane: number): Promise<number> {
    const { workload, operation, expected } = job;
    const lane = async (): Promise<void> => {
      for (let done = 0; done < timesPerLane; done += 1) await verified(operation, expected);
    };
    const before = process.cpuUsage();
    await Promise.all(Array.from({ length: workload.atOnce }, lane));
    const { user, system } = process.cpuUsage(before);
    return user + system;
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
      const open = (): Promise<void> => verified(operation, expected, onProgress);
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
