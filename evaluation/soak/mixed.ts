import { getEventListeners } from 'node:events';
import { Invariants } from '../../src/testing/paths/invariants.js';
import { check, checkOperation, type Observation } from './checks.js';
import { lifetime, operate } from './operations.js';
import { MAX_CONCURRENT, planOf } from './plan.js';
import { closeAndCheck, liveMemory, MIB } from './remains.js';
import { createRig } from './rig.js';
import type { Vendor } from './vendor.js';

const CALLERS = 64;
/** The heap is weighed, and the server's count compared with the callers', after each round. */
const ROUNDS_AT_LEAST = 8;
const MAX_ROUND = 10_000;
/** Compiled code and the rate limits' windows still move the heap by less than this. */
const MAX_GROWTH_MIB = 2;
const MUST_OCCUR = [
  'succeeded',
  'cancelled',
  'timeout',
  'left',
  'connection_failed',
  'queue_full',
  'uncertain',
];

const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1]!;

/** Runs the operations of a seed, and checks each one, the heap, and what is left after close. */
export async function runMixed(vendor: Vendor, seed: number, operations: number): Promise<object> {
  const observations = new Map<number, Observation>();
  const invariants = new Invariants();
  const plain = createRig(vendor, 'plain', observations);
  const inspected = createRig(vendor, 'inspected', observations, {
    inspect: (event) => invariants.observe(event),
  });
  const rigs = [plain, inspected];
  const outcomes: Record<string, number> = {};
  const heapsMib: number[] = [];
  const roundSize = Math.min(MAX_ROUND, Math.ceil(operations / ROUNDS_AT_LEAST));
  const startedAt = performance.now();
  let [next, requests, peakRequests] = [0, 0, 0];

  async function call(until: number): Promise<void> {
    while (next < until) {
      const seen: Observation = { plan: planOf(seed, next), text: '', charges: 0 };
      observations.set(next++, seen);
      await operate(seen.plan.inspected ? inspected : plain, seen);
    }
  }

  while (next < operations) {
    const until = Math.min(next + roundSize, operations);
    await Promise.all(Array.from({ length: CALLERS }, () => call(until)));
    const tally = await vendor.ask('tally');
    peakRequests = tally.peak;
    check(peakRequests <= MAX_CONCURRENT, `a provider had ${peakRequests} requests open`);
    for (const { handlers } of rigs)
      check(handlers.peak <= MAX_CONCURRENT, `${handlers.peak} handlers ran at once`);
    check(invariants.violations.length === 0, 'an invariant was broken', invariants.violations);
    for (const [id, seen] of observations) {
      checkOperation(seen, tally.requests.get(id) ?? 0);
      requests += tally.requests.get(id) ?? 0;
      outcomes[seen.outcome!] = (outcomes[seen.outcome!] ?? 0) + 1;
    }
    observations.clear();
    heapsMib.push(liveMemory().heapUsed / MIB);
    if (next % 50_000 === 0) console.log(`${next} operations, heap ${heapsMib.at(-1)!.toFixed(1)} MiB`);
  }
  const seconds = (performance.now() - startedAt) / 1000;

  await closeAndCheck(vendor, [plain.registry, inspected.registry]);
  check(invariants.violations.length === 0, 'an invariant was broken', invariants.violations);
  for (const { audits } of rigs) check(audits.size === 0, 'an execution never settled', audits);
  check(getEventListeners(lifetime, 'abort').length === 0, 'a listener was left on the shared signal');
  for (const outcome of MUST_OCCUR) check(outcome in outcomes, `no operation ended as ${outcome}`);

  // The first quarter is the warm-up.
  const quarter = heapsMib.length >> 2;
  const earlyHeapMib = median(heapsMib.slice(quarter, 2 * quarter));
  const lateHeapMib = median(heapsMib.slice(-quarter));
  check(lateHeapMib - earlyHeapMib < MAX_GROWTH_MIB, 'the heap grew', heapsMib);
  const peakHandlers = Math.max(...rigs.map(({ handlers }) => handlers.peak));
  return { operations, requests, seconds, peakRequests, peakHandlers, earlyHeapMib, lateHeapMib, outcomes };
}
