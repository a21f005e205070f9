import { usualTarget, type Row } from '../row.js';
import type { Workload } from '../workload.js';
import { stream } from './streams.js';

const withPeers = { metric: 'cpu', contenders: ['sluice', 'openai', 'anthropic', 'google', 'ai'] } as const;

export const run: Workload = { operation: 'run', atOnce: 32, warmUp: 3000, deltas: 60, steps: 4 };

const typedRun: Workload = { ...run, document: { shape: 'array', bytes: 200 } };

export const agentRows: readonly Row[] = [
  {
    ...withPeers,
    id: 'run',
    title: 'Agent run of four tool steps',
    workload: run,
    target: { kind: 'peers', atLeast: 2 },
  },
  {
    ...withPeers,
    id: 'typed-run',
    title: 'Agent run of four tool steps and typed output',
    workload: typedRun,
    target: { kind: 'peers', atLeast: 2 },
  },
  {
    metric: 'cpu',
    id: 'final-tool-run',
    title: 'Agent run of four tool steps and typed output by a tool',
    workload: { ...typedRun, byFinalTool: true },
    target: usualTarget,
  },
  {
    metric: 'cpu',
    id: 'prompted-run',
    title: 'Agent run of four tool steps and prompted output',
    workload: { ...typedRun, prompted: true },
    target: usualTarget,
  },
  {
    metric: 'cpu',
    id: 'streamed-run',
    title: '300-delta stream by `agent.stream`',
    workload: { ...stream, operation: 'streamedRun' },
    target: usualTarget,
  },
  {
    ...withPeers,
    id: 'long-run',
    title: 'Agent run of 100 tool steps',
    workload: { ...run, atOnce: 2, warmUp: 100, steps: 100 },
    target: { kind: 'peers', atLeast: 1 },
  },
];
