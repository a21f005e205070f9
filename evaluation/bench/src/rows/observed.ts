import type { Row } from '../row.js';
import type { Workload } from '../workload.js';
import { bufferedCall } from './calls.js';
import { stream } from './streams.js';

const kinds = [
  { id: 'call', title: 'Buffered call', plain: bufferedCall, operation: 'observedCall' },
  { id: 'stream', title: '300-delta stream', plain: stream, operation: 'observedStream' },
] as const;

function rowsWith(observer: Workload['observer'], words: string, atMost: number): Row[] {
  return kinds.map(({ id, title, plain, operation }) => ({
    id: `${observer ?? 'registry'}-${id}`,
    title: `${title}, ${words}`,
    metric: 'cpu',
    workload: { ...plain, operation, ...(observer && { observer }) },
    target: { kind: 'baseline', atMost, baseline: plain, name: 'no registry' },
    protocols: ['openai-chat'],
    contenders: ['sluice'],
    isolated: true,
  }));
}

export const observedRows: readonly Row[] = [
  // The same cost, within what two processes doing the same work differ by.
  ...rowsWith(undefined, 'a registry with nothing watching', 1.1),
  ...rowsWith('inspector', 'inspector on and a page connected', 1.5),
  ...rowsWith('otel', 'OpenTelemetry on', 1.5),
];
