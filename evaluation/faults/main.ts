// npm run faults -- [--short] [--seed N] [--store sqlite|postgres] [--unprotected]
// It runs on SQLite, and under scripts/with-postgres on that cluster too. docs/replicas.md says what it checks.
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { inspect, parseArgs } from 'node:util';
import { build } from 'esbuild';
import { postgres, sqlite, type Database } from './database.js';
import { runPayments } from './payments.js';
import { FULL, SHORT, type Size } from './plan.js';
import { runBudget, runSlots } from './quotas.js';

/** What each part of the fault run is given. */
export interface Trial {
  readonly database: Database;
  /** The replica's bundle. */
  readonly program: string;
  readonly size: Size;
  readonly seed: number;
  readonly unprotected: boolean;
}

function quit(message: string): never {
  console.error(message);
  process.exit(1);
}

const { values } = parseArgs({
  options: {
    short: { type: 'boolean', default: false },
    seed: { type: 'string', default: '1' },
    store: { type: 'string' },
    unprotected: { type: 'boolean', default: false },
  },
});
const { short, unprotected } = values;
const seed = Number(values.seed);
const { SLUICE_TEST_POSTGRES_URL: url, SLUICE_TEST_POSTGRES_CTL: controller } = process.env;
const stores = values.store ? [values.store] : ['sqlite', ...(url ? ['postgres'] : [])];
if (!Number.isInteger(seed)) quit('--seed must be a whole number.');
if (stores.some((store) => store !== 'sqlite' && store !== 'postgres'))
  quit('--store must be sqlite or postgres.');
if (stores.includes('postgres') && !(url && controller && new URL(url).hostname === '127.0.0.1'))
  quit(
    'The fault run crashes its PostgreSQL, so it needs a throwaway one: scripts/with-postgres npm run faults',
  );

// Exiting kills the replicas, frozen ones too.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => quit('Interrupted.'));
const limitMinutes = (short ? 5 : 20) * stores.length;
setTimeout(() => quit(`BREACH: not done in ${limitMinutes} minutes.`), limitMinutes * 60_000).unref();

// A bundle starts several times faster than the sources. Under node_modules, it finds the dependencies.
const path = (relative: string): string => fileURLToPath(new URL(relative, import.meta.url));
const cache = path('../../node_modules/.cache');
mkdirSync(cache, { recursive: true });
const directory = mkdtempSync(join(cache, 'sluice-faults-'));
process.on('exit', () => rmSync(directory, { recursive: true, force: true }));
const program = join(directory, 'replica.mjs');
await build({
  entryPoints: [path('replica.ts')],
  outfile: program,
  tsconfig: path('../../tsconfig.json'),
  bundle: true,
  packages: 'external',
  platform: 'node',
  format: 'esm',
});

for (const store of stores) {
  const database = store === 'sqlite' ? sqlite(directory) : await postgres(url!, controller!);
  try {
    for (const [part, run] of Object.entries({ payments: runPayments, budget: runBudget, slots: runSlots })) {
      const startedAt = performance.now();
      const { figures, breaches } = await run({
        database,
        program,
        size: short ? SHORT : FULL,
        seed,
        unprotected,
      });
      const seconds = ((performance.now() - startedAt) / 1000).toFixed(0);
      console.log(`\n${database.name}, ${part}, seed ${seed}, ${seconds} s`);
      for (const [name, value] of Object.entries(figures))
        console.log(`  ${name}: ${inspect(value, { breakLength: Infinity, compact: true, sorted: true })}`);
      for (const breach of breaches) console.log(`  BREACH: ${breach}`);
      if (breaches.length > 0) process.exitCode = 1;
    }
  } finally {
    await database.close();
  }
}
console.log(process.exitCode ? '\nFailed.' : '\nNo breach.');
