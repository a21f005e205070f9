import type { Row } from '../row.js';
import type { Workload } from '../workload.js';
import { bufferedCall } from './calls.js';

const few: Workload = { ...bufferedCall, minOperations: 10_000 };

export const scaleRows: readonly Row[] = [
  {
    id: 'in-flight',
    title: 'Call with 5,000 in flight',
    metric: 'cpu',
    workload: { ...few, atOnce: 5000, gather: 5000, limits: { maxConcurrent: 5000 } },
    // Replies that arrive together are cheaper to read, so the baseline's are gathered too.
    target: { kind: 'baseline', atMost: 1.5, baseline: { ...few, gather: 32 }, name: '32 at once' },
    protocols: ['openai-chat'],
    contenders: ['sluice', 'floor'],
    isolated: true,
  },
  {
    id: 'queued',
    title: 'Call with 5,000 queued',
    metric: 'cpu',
    workload: { ...few, atOnce: 5000, limits: { maxConcurrent: 32, maxQueued: 5000 } },
    target: { kind: 'baseline', atMost: 1.5, baseline: few, name: '32 at once' },
    protocols: ['openai-chat'],
    contenders: ['sluice'],
    isolated: true,
  },
];
