import { usualTarget, type Row } from '../row.js';
import { run } from './agent.js';

export const storedRunRows: readonly Row[] = [
  {
    metric: 'rate',
    id: 'stored-run',
    title: 'Agent run of four tool steps, stored on SQLite (wall time)',
    workload: { ...run, operation: 'storedRun' },
    target: { kind: 'floor', atMost: 1.25 },
    contenders: ['sluice', 'floor'],
  },
  {
    metric: 'rate',
    id: 'approval',
    title: 'Pause for approval and `agent.resume`, on SQLite (wall time)',
    workload: { ...run, operation: 'approvedRun', steps: 1 },
    target: usualTarget,
    contenders: ['sluice', 'ai', 'floor'],
  },
  {
    metric: 'rate',
    id: 'streamed-approval',
    title: 'Streamed pause for approval and `agent.resumeStream`, on SQLite (wall time)',
    workload: { ...run, operation: 'approvedStream', warmUp: 1000, steps: 1 },
    target: { kind: 'peers', atLeast: 2 },
    contenders: ['sluice', 'ai'],
  },
];
