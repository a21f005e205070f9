// npm run soak -- [--short] [--seed N]
// It runs the built package, and exits with 1 at the first breach. docs/benchmarks.md says what it checks.
import { parseArgs } from 'node:util';
import { check } from './checks.js';
import { runHeld } from './held.js';
import { runMixed } from './mixed.js';
import { startVendor } from './vendor.js';

const FULL = { operations: 1_000_000, streams: 5_000, holdSeconds: 10, limitMinutes: 60 };
const SHORT = { operations: 5_000, streams: 500, holdSeconds: 1, limitMinutes: 3 };

const { values } = parseArgs({
  options: { short: { type: 'boolean', default: false }, seed: { type: 'string', default: '1' } },
});
const size = values.short ? SHORT : FULL;
const seed = Number(values.seed);
if (!Number.isInteger(seed)) throw new Error('--seed must be a whole number.');

process.on('warning', (warning) => check(false, 'the process was warned', warning));
process.on('unhandledRejection', (reason) => check(false, 'a rejection was not handled', reason));
setTimeout(
  () => check(false, `it did not end in ${size.limitMinutes} minutes`),
  size.limitMinutes * 60_000,
).unref();

const rounded = (_key: string, value: unknown): unknown =>
  typeof value === 'number' ? +value.toFixed(1) : value;
const print = (report: object): void => console.log(JSON.stringify(report, rounded, 2));

const vendor = await startVendor();
print({ node: process.version, seed, ...(await runMixed(vendor, seed, size.operations)) });
print(await runHeld(vendor, size.streams, size.holdSeconds));
console.log('No breach.');
process.exit();
