import type { Row } from '../row.js';
import type { Workload } from '../workload.js';

export const execution: Workload = { operation: 'execute', atOnce: 32, warmUp: 30_000, deltas: 10 };
const few: Workload = { ...execution, minOperations: 10_000, gather: 32 };

export function executionRow(id: string, title: string, workload: Workload): Row {
  return {
    id,
    title,
    metric: 'cpu',
    workload,
    target: { kind: 'floor', atMost: 4, orUs: 60 },
    contenders: ['sluice', 'floor'],
  };
}

export const toolRows: readonly Row[] = [
  executionRow('execute', 'Tool execution, 32 at once', execution),
  executionRow('planner', 'Tool execution by a planner of two steps', { ...execution, method: 'planner' }),
  {
    id: 'execute-5000',
    title: 'Tool execution, 5,000 at once',
    metric: 'cpu',
    workload: { ...few, atOnce: 5000, gather: 5000, limits: { maxConcurrent: 5000 } },
    target: { kind: 'baseline', atMost: 1.5, baseline: few, name: '32 at once' },
    contenders: ['sluice', 'floor'],
    isolated: true,
  },
];
