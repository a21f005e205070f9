import { usualTarget, type Row } from '../row.js';
import type { Workload } from '../workload.js';
import { stream } from './streams.js';

function row(id: string, words: string, workload: Workload): Row {
  return {
    id,
    title: `Relaying a 300-delta stream ${words}`,
    metric: 'cpu',
    workload,
    target: usualTarget,
    contenders: ['sluice', 'ai', 'floor'],
  };
}

const piped: Workload = { ...stream, operation: 'relay' };
const web: Workload = { ...stream, operation: 'webRelay' };

export const uiRows: readonly Row[] = [
  { ...row('relay', 'to a `useChat` client', piped), target: { kind: 'peers', atLeast: 3 } },
  row('pipe-text', 'by `pipeText`', { ...piped, plainText: true }),
  row('chat-response', 'by `toChatResponse`', web),
  row('text-response', 'by `toTextResponse`', { ...web, plainText: true }),
];
