import { usualTarget, type Row } from '../row.js';
import type { Workload } from '../workload.js';

const onChat = { metric: 'cpu', protocols: ['openai-chat'] } as const;

const object: Workload = {
  operation: 'object',
  atOnce: 32,
  warmUp: 15_000,
  document: { shape: 'array', bytes: 200 },
};

function partial(shape: 'array' | 'string', bytes: number, inTurns: boolean): Workload {
  return {
    operation: 'partial',
    atOnce: 1,
    warmUp: 10,
    document: { shape, bytes },
    ...(inTurns && { fetch: 'turns' }),
  };
}

function tenfold(shape: 'array' | 'string', inTurns: boolean): Row {
  return {
    ...onChat,
    id: `long-${shape}${inTurns ? '-turns' : ''}`,
    title: `Partial output of an 800 KB ${shape}${inTurns ? ', a delta a turn' : ''}`,
    workload: { ...partial(shape, 800_000, inTurns), warmUp: 2 },
    target: { kind: 'baseline', atMost: 15, baseline: partial(shape, 80_000, inTurns), name: '80 KB' },
    contenders: ['sluice'],
  };
}

export const structuredRows: readonly Row[] = [
  {
    metric: 'cpu',
    id: 'object',
    title: 'Small buffered object',
    workload: object,
    target: { kind: 'peers', atLeast: 2 },
  },
  {
    ...onChat,
    id: 'output',
    title: 'Small buffered object by `chatResult`',
    workload: { ...object, method: 'chatResult' },
    target: usualTarget,
  },
  {
    ...onChat,
    id: 'large-schema',
    title: 'Object of 200 fields, with a 30 KB schema',
    workload: { ...object, warmUp: 2000, document: { shape: 'fields', bytes: 5000 } },
    target: usualTarget,
  },
  {
    metric: 'cpu',
    id: 'short-partial',
    title: 'Partial output of 4 KB',
    workload: { ...partial('array', 4000, false), warmUp: 500 },
    target: { kind: 'peers', atLeast: 2 },
    // On these, the official SDKs give no snapshots of a text's JSON.
    protocols: ['openai-responses', 'anthropic', 'gemini'],
    contenders: ['sluice', 'ai'],
  },
  {
    ...onChat,
    id: 'partial',
    title: 'Partial output of 80 KB in 16-byte deltas',
    workload: partial('array', 80_000, false),
    target: { kind: 'peers', atLeast: 10 },
  },
  tenfold('array', false),
  tenfold('string', false),
  {
    ...onChat,
    id: 'partial-turns',
    title: 'Partial output of 80 KB, a delta a turn',
    workload: partial('array', 80_000, true),
    target: usualTarget,
  },
  tenfold('array', true),
  tenfold('string', true),
];
