import { randomUUID } from 'node:crypto';
import { Timer } from '../runtime/clock.js';
import { Errand } from '../runtime/errand.js';
import { AiError } from '../runtime/errors.js';
import { ignore } from '../runtime/isolate.js';
import type { Principal } from '../runtime/principal.js';
import type { LeaseState, RunLease, RunRelease, Runs } from '../store/contract.js';
import type { Saved, SerializedCheckpoint } from './checkpoint.js';
import { alreadyDecided } from './decisions.js';
import type { AgentSettings } from './settings.js';

export const cancelledById = (): AiError => new AiError('cancelled', 'The run was cancelled by its id.');

function requireHeld(state: LeaseState): void {
  if (state === 'cancelled') throw cancelledById();
  if (state === 'lost')
    throw new AiError(
      'lease_lost',
      'This replica lost its lease on the run, which another can resume. Raise leaseMs if the store was slow.',
    );
}

/** A run's row in the store, and the lease under which this replica writes to it. */
export class RunRecord {
  readonly lease: RunLease;
  readonly #runs: Runs;
  readonly #settings: AgentSettings;
  readonly #onLost: (error: AiError) => void;
  readonly #renewal: Timer;
  /** The latest write that a release must follow. Unset until this replica has tried to take the run. */
  #writing: Promise<unknown> | undefined;
  #released = false;
  #saved: Saved | undefined;

  constructor(runs: Runs, settings: AgentSettings, runId: string, onLost: (error: AiError) => void) {
    this.lease = { runId, token: randomUUID() };
    this.#runs = runs;
    this.#settings = settings;
    this.#onLost = onLost;
    this.#renewal = new Timer(settings.owner.clock);
  }

  /** The last checkpoint that is known to have committed. */
  get saved(): Saved | undefined {
    return this.#saved;
  }

  async create(principal: Principal, { text: state, saved }: SerializedCheckpoint): Promise<void> {
    const { name: agent, version, leaseMs } = this.#settings;
    await (this.#writing = this.#runs.create({ ...principal, agent, version, state }, this.lease, leaseMs));
    this.#saved = saved;
    this.#keepAlive();
  }

  async claim(revision: number, { text, saved }: SerializedCheckpoint): Promise<void> {
    if (await (this.#writing = this.#runs.claim(this.lease, revision, text, this.#settings.leaseMs))) {
      this.#saved = saved;
      return this.#keepAlive();
    }
    this.#writing = undefined;
    throw alreadyDecided();
  }

  /** Without a change, it only makes sure of the lease. */
  async checkpoint(change?: SerializedCheckpoint): Promise<void> {
    requireHeld(await (this.#writing = this.#runs.renew(this.lease, this.#settings.leaseMs, change?.text)));
    if (change) this.#saved = change.saved;
  }

  async release(status: RunRelease['status'], state: string | undefined): Promise<void> {
    this.#released = true;
    this.#renewal.clear();
    if (!this.#writing) return;
    const ttlMs = status === 'paused' ? this.#settings.pauseTtlMs : undefined;
    const release = (): Promise<LeaseState> => this.#runs.release(this.lease, { status, state, ttlMs });
    requireHeld(await (this.#writing = this.#writing.then(release, release)));
  }

  /** Releases it without waiting. If the write fails the lease lapses, and the run is listed as abandoned. */
  abandon(status: 'suspended' | 'failed' | 'cancelled', state?: string): void {
    new Errand('run-release', this.#settings.owner, this.release(status, state));
  }

  #keepAlive(): void {
    if (this.#released) return;
    const { leaseMs, owner } = this.#settings;
    this.#renewal.set(leaseMs / 3, () => {
      const renewed = (state: LeaseState): void => {
        try {
          if (!this.#released) requireHeld(state);
        } catch (error) {
          this.#onLost(error as AiError);
        }
      };
      // A renewal that fails is simply tried again: the store refuses every write once the lease has lapsed.
      new Errand('run-renewal', owner, this.#runs.renew(this.lease, leaseMs).then(renewed, ignore));
      this.#keepAlive();
    });
  }
}
