import { usualTarget, type Row } from '../row.js';
import type { Workload } from '../workload.js';

// The peers go on getting cheaper for about 13,000 calls.
export const bufferedCall: Workload = {
  operation: 'call',
  atOnce: 32,
  warmUp: 15_000,
  deltas: 60,
};

export const callRows: readonly Row[] = [
  {
    id: 'call',
    title: 'Buffered call, 32 at once',
    metric: 'cpu',
    workload: bufferedCall,
    target: { kind: 'peers', atLeast: 3 },
  },
  {
    id: 'stacked',
    title: 'Buffered call under limit, fallback and retry',
    metric: 'cpu',
    workload: { ...bufferedCall, stacked: true },
    target: { kind: 'peers', atLeast: 2 },
  },
  {
    id: 'history',
    title: '200-message history',
    metric: 'cpu',
    workload: { ...bufferedCall, messages: 200, warmUp: 1000 },
    target: usualTarget,
  },
  {
    id: 'image',
    title: '5 MB image',
    metric: 'cpu',
    workload: { ...bufferedCall, imageBytes: 5_000_000, atOnce: 2, warmUp: 8, minOperations: 6 },
    target: usualTarget,
    isolated: true,
  },
];
