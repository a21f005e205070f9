// Do the tests bite? Paths are generated from each chart as it is written, and replayed on the library while
// the chart is changed. So a mutant is caught only by what a user sees, and never by coverage or a drawing.
import { generatePaths, replayPath } from 'sluice-ai/testing';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import type { AnyStateMachine, AnyTransitionDefinition, InspectionEvent } from 'xstate';
import { memoized } from '../../src/runtime/memoized.js';
import { CHARTS } from '../../test/model/charts.js';
import { mutantsOf, under, type Mutant } from './mutants.js';

interface Case {
  /** The transitions that it takes when nothing is changed. */
  readonly taken: Set<AnyTransitionDefinition>;
  readonly replay: () => Promise<void>;
}

const PATIENCE_MS = 400;
const HANG_MS = 2000;
/** A chart that loops never lets a timer fire. No sound path comes near this many events. */
const MAX_EVENTS = 10_000;

const table: Record<string, Record<string, number>> = {};

const passes = ({ replay }: Case): Promise<boolean> =>
  replay().then(
    () => true,
    () => false,
  );

async function fails(machine: AnyStateMachine, each: Case): Promise<boolean> {
  const logic = memoized(machine);
  const transition = logic.transition.bind(logic);
  let events = 0;
  let timer: NodeJS.Timeout | undefined;
  logic.transition = (...args) => {
    if (++events > MAX_EVENTS) throw new Error('The chart loops.');
    return transition(...args);
  };
  const hang = new Promise<boolean>((resolve) => (timer = setTimeout(resolve, HANG_MS, false)));
  const passed = await Promise.race([hang, passes(each)]);
  clearTimeout(timer);
  return !passed;
}

async function isCaught(machine: AnyStateMachine, mutant: Mutant, cases: Case[]): Promise<boolean> {
  const taking = cases.filter(({ taken }) => taken.has(mutant.transition));
  // Neither a slow machine nor the wreck of an earlier mutant may pass for a catch, so the path must also pass
  // on the sound chart. Each is tried twice, in case the machine stalled.
  for (const each of [...taking, ...taking]) {
    if ((await under(mutant, () => fails(machine, each))) && (await passes(each))) return true;
  }
  return false;
}

/** Cuts every wait short for the rest of the test, since most mutants show as something that never happens. */
function losePatience(): void {
  const { waitFor } = vi;
  const hurried = vi
    .spyOn(vi, 'waitFor')
    .mockImplementation((check) => waitFor(check, { interval: 1, timeout: PATIENCE_MS }));
  onTestFinished(() => hurried.mockRestore());
}

beforeAll(() => {
  vi.spyOn(console, 'warn').mockImplementation(() => {});
});

afterAll(() => {
  const rows = Object.values(table);
  const sum = (column: string): [string, number] => [
    column,
    rows.reduce((all, row) => all + row[column]!, 0),
  ];
  console.table({ ...table, all: Object.fromEntries(['removed', 'inverted', 'survived'].map(sum)) });
});

test.each(CHARTS)('no mutant of the $name chart survives', async ({ name, machine, models }) => {
  const cases: Case[] = [];
  let recording: Case['taken'] | undefined;
  const record = (event: InspectionEvent): void => {
    if (event.type === '@xstate.microstep') for (const each of event._transitions) recording?.add(each);
  };
  for (const { model, ...harness } of await models(record)) {
    for (const path of generatePaths(model)) {
      cases.push({ taken: (recording = new Set()), replay: () => replayPath(model, path, harness) });
      await cases.at(-1)!.replay();
    }
  }
  recording = undefined;
  losePatience();

  const mutants = mutantsOf(machine);
  const survivors: string[] = [];
  for (const mutant of mutants) {
    if (!(await isCaught(machine, mutant, cases))) survivors.push(`${mutant.kind}: ${mutant.words}`);
  }
  const removed = mutants.filter(({ kind }) => kind === 'removed').length;
  table[name] = { removed, inverted: mutants.length - removed, survived: survivors.length };

  expect(survivors).toEqual([]);
});
