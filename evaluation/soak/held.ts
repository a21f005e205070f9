import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setTimeout } from 'node:timers/promises';
import { createRegistry } from 'sluice-ai';
import { check } from './checks.js';
import { deltasOf } from './plan.js';
import { closeAndCheck, liveMemory, MIB } from './remains.js';
import type { Vendor } from './vendor.js';

/** Holds streams open on the four protocols, while the server sends each a delta a second, all at once. */
export async function runHeld(vendor: Vendor, streams: number, seconds: number): Promise<object> {
  const registry = createRegistry();
  const providers = vendor.providers('held', { registry, maxConcurrent: streams });
  const before = liveMemory();

  async function read(id: number, opened: () => void): Promise<void> {
    let text = '';
    for await (const delta of providers[id % providers.length]!.stream(`soak ${id} stream none`)) {
      text += delta;
      opened();
    }
    const [first, repeated, last] = deltasOf(id, 0);
    check(text === first + repeated!.repeat(seconds) + last, 'a held stream lost text', text);
  }

  const readers: Promise<void>[] = [];
  while (readers.length < streams)
    await new Promise<void>((opened) => readers.push(read(readers.length, opened)));
  const holding = liveMemory();
  check(registry.status().active === streams, 'the streams were not all open', registry.status());

  const delay = monitorEventLoopDelay({ resolution: 1 });
  delay.enable();
  for (let second = 0; second < seconds; second++) await Promise.all([vendor.ask('tick'), setTimeout(1000)]);
  delay.disable();
  await vendor.ask('finish');
  await Promise.all(readers.splice(0));
  await closeAndCheck(vendor, [registry]);

  return {
    streams,
    heapMib: holding.heapUsed / MIB,
    heapKibPerStream: (holding.heapUsed - before.heapUsed) / 1024 / streams,
    rssBeforeMib: before.rss / MIB,
    rssMib: holding.rss / MIB,
    heapAfterCloseMib: liveMemory().heapUsed / MIB,
    loopDelayMs: { p50: delay.percentile(50) / 1e6, p99: delay.percentile(99) / 1e6, max: delay.max / 1e6 },
  };
}
