import { usualTarget, type Row } from '../row.js';
import { run } from './agent.js';

const onSqlite = { metric: 'rate', protocols: ['openai-chat'] } as const;

export const storedRunRows: readonly Row[] = [
  {
    ...onSqlite,
    id: 'stored-run',
    title: 'Agent run of four tool steps, stored on SQLite (wall time)',
    workload: { ...run, operation: 'storedRun' },
    target: { kind: 'floor', atMost: 1.25 },
    contenders: ['sluice', 'floor'],
  },
  {
    ...onSqlite,
    id: 'approval',
    title: 'Pause for approval and `agent.resume`, on SQLite (wall time)',
    workload: { ...run, operation: 'approvedRun', steps: 1 },
    target: usualTarget,
    contenders: ['sluice', 'ai', 'floor'],
  },
];
