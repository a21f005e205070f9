import type { Row } from '../row.js';

const onChat = { metric: 'cpu', protocols: ['openai-chat'], contenders: ['sluice', 'openai', 'ai'] } as const;

export const agentRows: readonly Row[] = [
  {
    ...onChat,
    id: 'run',
    title: 'Agent run of four tool steps',
    workload: { operation: 'run', atOnce: 32, warmUp: 3000, deltas: 60, steps: 4 },
    target: { kind: 'peers', atLeast: 2 },
  },
  {
    ...onChat,
    id: 'long-run',
    title: 'Agent run of 100 tool steps',
    workload: { operation: 'run', atOnce: 2, warmUp: 100, deltas: 60, steps: 100 },
    target: { kind: 'peers', atLeast: 1 },
  },
];
