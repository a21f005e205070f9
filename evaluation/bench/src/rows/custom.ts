import { usualTarget, type Row } from '../row.js';
import { bufferedCall } from './calls.js';
import { stream } from './streams.js';

const inProcess = { metric: 'cpu', target: usualTarget, contenders: ['sluice', 'ai', 'floor'] } as const;

export const customRows: readonly Row[] = [
  {
    ...inProcess,
    id: 'custom-call',
    title: 'Buffered call by `defineProvider`, in process',
    workload: { ...bufferedCall, operation: 'customCall' },
  },
  {
    ...inProcess,
    id: 'custom-stream',
    title: '300-delta stream by `defineProvider`, in process',
    workload: { ...stream, operation: 'customStream' },
  },
];
