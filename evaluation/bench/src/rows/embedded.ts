import { usualTarget, type Row } from '../row.js';
import type { Workload } from '../workload.js';
import { bufferedCall } from './calls.js';
import { stream } from './streams.js';
import { execution, executionRow } from './tools.js';

function invoked(id: string, title: string, workload: Workload): Row {
  return { id, title, metric: 'cpu', workload: { ...workload, method: 'invoke' }, target: usualTarget };
}

export const embeddedRows: readonly Row[] = [
  invoked('from-request', 'Buffered call by `fromRequest`', bufferedCall),
  invoked('from-stream', '300-delta stream by `fromStream`', stream),
  invoked('from-run', '300-delta stream by `fromRun`', { ...stream, operation: 'streamedRun' }),
  executionRow('from-tool', 'Tool execution by `fromTool`', { ...execution, method: 'invoke' }),
];
