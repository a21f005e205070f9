import type { Row } from '../row.js';
import { stream } from './streams.js';

export const uiRows: readonly Row[] = [
  {
    id: 'relay',
    title: 'Relaying a 300-delta stream to a `useChat` client',
    metric: 'cpu',
    workload: { ...stream, operation: 'relay' },
    target: { kind: 'peers', atLeast: 3 },
    protocols: ['openai-chat'],
    contenders: ['sluice', 'ai'],
  },
];
