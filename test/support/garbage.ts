import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { vi } from 'vitest';

setFlagsFromString('--expose-gc');
const collectGarbage: () => void = runInNewContext('gc');

/**
 * How many of these stay in memory. It collects until no more than `expected` do, or for 20 s: while V8
 * optimizes a function on another thread, it holds objects that the function has seen.
 */
export async function survivorsOf(references: WeakRef<object>[], expected = 0) {
  const count = () => (collectGarbage(), references.filter((reference) => reference.deref()).length);
  await vi.waitUntil(() => count() <= expected, { interval: 10, timeout: 20_000 }).catch(() => {});
  return count();
}
