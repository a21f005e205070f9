import type { Row } from '../row.js';
import type { Workload } from '../workload.js';

export const stream: Workload = { operation: 'stream', atOnce: 8, warmUp: 1000, deltas: 300 };

export const streamRows: readonly Row[] = [
  {
    id: 'stream',
    title: '300-delta stream',
    metric: 'cpu',
    workload: stream,
    target: { kind: 'peers', atLeast: 2 },
  },
  {
    id: 'paced',
    title: '100 streams at once, 60 deltas 5 ms apart',
    metric: 'cpu',
    // A round has so few streams that everyone's compiler is still at work after a thousand.
    workload: { ...stream, atOnce: 100, warmUp: 2000, deltas: 60, paceMs: 5, limits: { maxConcurrent: 100 } },
    target: { kind: 'peers', atLeast: 2 },
  },
  {
    id: 'heap',
    title: 'Heap per open stream, 1,000 open',
    metric: 'heap',
    workload: { ...stream, atOnce: 1000, deltas: 12, holdAfterDeltas: 10, limits: { maxConcurrent: 1000 } },
    target: { kind: 'peers', atLeast: 2 },
    isolated: true,
  },
];
