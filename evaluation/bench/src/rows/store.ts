import type { Row } from '../row.js';
import type { Workload } from '../workload.js';

const pairs: Workload = { operation: 'reserve', atOnce: 8, warmUp: 2000 };
const postgresUrl = process.env.SLUICE_TEST_POSTGRES_URL;

function rowsOn(database: string, workload: Workload): Row[] {
  const id = database.toLowerCase();
  const title = `Reserve-and-settle pairs on ${database}`;
  return [
    {
      id,
      title: `${title} (wall time)`,
      metric: 'rate',
      workload,
      target: { kind: 'floor', atMost: 2 },
      contenders: ['sluice', 'floor'],
    },
    {
      id: `${id}-old`,
      title: `${title}, a million old rows (wall time)`,
      metric: 'rate',
      workload: { ...workload, oldRows: 1_000_000 },
      target: { kind: 'baseline', atMost: 1.2, baseline: workload, name: 'none' },
      contenders: ['sluice'],
      isolated: true,
    },
  ];
}

export const storeRows: readonly Row[] = [
  ...rowsOn('SQLite', pairs),
  ...(postgresUrl ? rowsOn('PostgreSQL', { ...pairs, postgresUrl }) : []),
];
