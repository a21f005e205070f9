import { setTimeout as sleep } from 'node:timers/promises';

/** Gives a whole number from 0 up to, and not including, `bound`. */
export type Random = (bound: number) => number;

/** A linear congruential generator, of which only the high bits are used. */
export function seeded(seed: number): Random {
  let state = Math.imul(seed, 0x9e3779b1);
  return (bound) => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return Math.floor((state / 2 ** 32) * bound);
  };
}

/** Whether the condition came true in time. */
export async function until(holds: () => unknown, withinMs = 60_000, everyMs = 5): Promise<boolean> {
  for (const end = performance.now() + withinMs; !(await holds()); await sleep(everyMs)) {
    if (performance.now() > end) return false;
  }
  return true;
}

export function tally(names: Iterable<string>): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const name of names) counts[name] = (counts[name] ?? 0) + 1;
  return counts;
}

/** The messages of the checks that failed. A check that lists its offenders names the first few. */
export const breachesOf = (checks: Record<string, boolean | readonly unknown[]>): string[] =>
  Object.entries(checks).flatMap(([message, found]) => {
    if (typeof found === 'boolean') return found ? [message] : [];
    return found.length > 0 ? [`${message}: ${found.length}, such as ${found.slice(0, 3).join(', ')}`] : [];
  });
