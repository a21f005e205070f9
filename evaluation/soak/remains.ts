import { setTimeout } from 'node:timers/promises';
import type { Registry } from 'sluice-ai';
import { check } from './checks.js';
import type { Vendor } from './vendor.js';

export const MIB = 2 ** 20;

/** The memory in use after a full collection. */
export function liveMemory(): NodeJS.MemoryUsage {
  gc!();
  return process.memoryUsage();
}

/** Closes the registries, and checks that no work, timer or socket outlives them on either side. */
export async function closeAndCheck(vendor: Vendor, registries: readonly Registry[]): Promise<void> {
  for (const registry of registries) {
    await registry.close();
    const status = registry.status();
    check(status.state === 'closed' && status.active + status.queued === 0, 'work outlived close', status);
  }
  // An idle socket does not keep a process alive, so only the server can tell that it is still open.
  for (let tries = 0; (await vendor.ask('tally')).sockets > 0; tries++) {
    check(tries < 40, 'a socket outlived close');
    await setTimeout(50);
  }
  const left = process.getActiveResourcesInfo().filter((kind) => /Timeout|TCP|Connect/.test(kind));
  check(left.length === 0, 'a handle outlived close', left);
}
