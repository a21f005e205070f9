import { setImmediate as turn, setTimeout as sleep } from 'node:timers/promises';
import { SimulatedClock } from 'xstate';
import { createRegistry, type Registry } from '../../calls/registry.js';
import { ignore } from '../../runtime/isolate.js';
import { Invariants } from '../paths/index.js';
import type { Script } from '../script.js';
import { Caller, type Backend } from './caller.js';
import { Outside } from './outside.js';
import { openService, type FakeService } from './service.js';
import { Traces, type Trace } from './traces.js';
import { openVendor, type FakeVendor } from './vendor.js';

/** What a factory builds the code under test from. All of it is new for each path. */
export interface World {
  /** Give it to every provider, executor and agent. It runs on `clock`. */
  readonly registry: Registry;
  readonly clock: SimulatedClock;
  readonly vendor: FakeVendor;
  readonly service: FakeService;
}

/** Makes the code under test, once for each path. */
export type Factory<Subject> = (world: World) => Subject | PromiseLike<Subject>;

/** The options of every check. */
export interface CheckOptions {
  /** The vendor's replies. Unless set, it answers every request with `Hello` in two pieces. */
  readonly script?: Script | undefined;
  /** The JSON that the service answers, by the name of the call. Any other call gets `{}`. */
  readonly answers?: Readonly<Record<string, unknown>> | undefined;
  /** The least real time to wait for something that should happen, before a path fails. 1,000 unless set. */
  readonly patienceMs?: number | undefined;
}

/** A check's options, and what it knows of its subject. */
export interface TrialOptions extends CheckOptions {
  /** Every write is one tool's. A backend has writes of its own, which may well follow an abort. */
  readonly onlyTool?: boolean;
}

/** Enough turns of the event loop for a request that is on its way over loopback to arrive. */
const RESTING_TURNS = 20;

/** One run of the code under test, in a world of its own. */
export class Trial {
  readonly clock = new SimulatedClock();
  readonly traces = new Traces();
  readonly invariants = new Invariants();
  readonly caller = new Caller();
  readonly outside: Outside;
  readonly registry = createRegistry({
    clock: this.clock,
    inspect: [(event) => this.traces.observe(event), (event) => this.invariants.observe(event)],
  });
  /** The actor that made the held call. */
  trace: Trace | undefined;
  /** How many calls had arrived when the held one was left to wait alone. */
  callsBefore = 0;
  readonly onlyTool: boolean;
  readonly #patienceMs: number;
  readonly #servers: { close(): Promise<void> }[] = [];
  #backend: Backend | undefined;

  private constructor(heldLabel: string | undefined, { patienceMs = 1000, onlyTool = false }: TrialOptions) {
    this.onlyTool = onlyTool;
    this.outside = new Outside(heldLabel);
    this.#patienceMs = patienceMs;
  }

  static async open(factory: Factory<Backend>, options: TrialOptions, heldLabel?: string): Promise<Trial> {
    const { script = () => ({ text: ['Hel', 'lo'] }), answers = {} } = options;
    const trial = new Trial(heldLabel, options);
    const { outside, registry, clock } = trial;
    const [vendor, service] = await Promise.all([openVendor(outside, script), openService(outside, answers)]);
    trial.#servers.push(vendor, service);
    try {
      trial.#backend = await factory({ registry, clock, vendor, service });
    } catch (thrown) {
      await trial.close();
      throw thrown;
    }
    return trial;
  }

  call(): void {
    this.caller.call(this.#backend!);
  }

  /** Calls, and waits until the held call has arrived. */
  async reach(): Promise<void> {
    this.call();
    await this.until(() => this.outside.held !== undefined);
    await this.rest();
    const { held, calls } = this.outside;
    if (!held) throw new Error('Expected the same calls in every run, but this one did not come again.');
    this.callsBefore = calls.length;
    this.trace = this.traces
      .working()
      .findLast(({ chart }) => (chart === 'tool') !== (held.kind === 'request'));
  }

  async rest(): Promise<void> {
    for (let count = 0; count < RESTING_TURNS; count++) await turn();
  }

  /** Whether it came to hold. Sleeps are counted and not timed, so a busy machine gets longer. */
  async until(holds: () => boolean): Promise<boolean> {
    for (let waitedMs = 0; waitedMs < this.#patienceMs && !holds(); waitedMs++) await sleep(1);
    return holds();
  }

  /** Ends everything, and says whether the registry could close. */
  async close(): Promise<boolean> {
    this.caller.abort();
    this.outside.held?.end('answered');
    this.registry.close({ graceMs: 0 }).catch(ignore);
    await this.rest();
    const closed = await this.until(() => this.registry.status().state === 'closed');
    await Promise.all(this.#servers.map((server) => server.close()));
    return closed;
  }
}
