import { describePath, generatePaths, replayPath, type Harness } from '../paths/index.js';
import type { Backend } from './caller.js';
import { failure, misdeed, omission } from './faults.js';
import { modelAt, type Facts, type WaitingPoint } from './steps.js';
import { Trial, type Factory, type TrialOptions } from './trial.js';

/** What a check that passed has tried. */
export interface CheckReport {
  /** Each path, in words. */
  readonly paths: readonly string[];
}

type Open = (heldLabel?: string) => Promise<Trial>;

const BACKOFF_STEP_MS = 1000;

async function using<T>(opening: Promise<Trial>, use: (trial: Trial) => Promise<T>): Promise<T> {
  const trial = await opening;
  return use(trial).finally(() => trial.close());
}

/** The calls of a run that nothing disturbs. */
async function listCalls(trial: Trial): Promise<string[]> {
  trial.call();
  await trial.until(() => trial.caller.outcome !== 'pending');
  const fault = misdeed(trial, { phase: 'over' }) ?? failure(trial);
  if (fault) throw new Error(fault, { cause: trial.caller.thrown });
  return trial.outside.calls.map(({ label }) => label);
}

async function followOutput(trial: Trial): Promise<WaitingPoint['output']> {
  const { caller, outside, trace } = trial;
  if (trace!.chart !== 'stream' || !outside.held!.streams) return 'none';
  const { chunks } = caller;
  outside.held!.begin();
  if (!(await trial.until(() => trace!.visited.has('streaming')))) return 'none';
  await trial.rest();
  if (caller.outcome !== 'pending' || trace!.visited.has('cancelling')) return 'enough';
  return caller.chunks > chunks ? 'passed' : 'kept';
}

/** A call that no actor makes, such as a backend's own query, has no chart and so no paths. */
async function scout(trial: Trial, first: boolean): Promise<WaitingPoint | undefined> {
  await trial.reach();
  if (!trial.trace) return undefined;
  const { snapshot } = trial.trace;
  const events = trial.trace.events.filter(({ type }) => type !== 'xstate.init');
  return { label: trial.outside.held!.label, first, snapshot, events, output: await followOutput(trial) };
}

const harnessAt = (open: Open, label: string): Harness<Facts, Trial> => ({
  start: () => open(label),

  async check(trial, stop) {
    const { phase, cause } = stop.facts;
    const mayBackOff = phase === 'over' && (cause === 'break' || cause === 'deadline');
    await trial.until(() => {
      if (misdeed(trial, stop.facts) || !omission(trial, stop)) return true;
      if (mayBackOff && trial.traces.working().length === 0) trial.clock.increment(BACKOFF_STEP_MS);
      return false;
    });
    await trial.rest();
    const fault = misdeed(trial, stop.facts) ?? omission(trial, stop);
    if (fault) throw new Error(fault);
  },

  async finish(trial) {
    if (await trial.close()) return;
    throw new Error('Expected the registry to close afterwards, but some work ignores its abort.');
  },
});

/** Finds each call at which the code can wait, and replays every path of its actor's chart from there. */
export async function explore(factory: Factory<Backend>, options: TrialOptions): Promise<CheckReport> {
  const open: Open = (heldLabel) => Trial.open(factory, options, heldLabel);
  const paths: string[] = [];
  for (const label of await using(open(), listCalls)) {
    const point = await using(open(label), (trial) => scout(trial, paths.length === 0));
    if (!point) continue;
    const model = modelAt(point);
    for (const path of generatePaths(model)) {
      await replayPath(model, path, harnessAt(open, label));
      paths.push(describePath(path));
    }
  }
  if (paths.length > 0) return { paths };
  throw new Error(
    'Expected a provider to call the vendor or a tool to call the service, under the given registry, but none did. There was nothing to interrupt.',
  );
}
