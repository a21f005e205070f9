import { usualTarget, type Row } from '../row.js';
import type { Workload } from '../workload.js';

// Elsewhere, the official SDKs parse a text's JSON only once it is whole.
const withSnapshots = { metric: 'cpu', sdkProtocols: ['openai-chat'] } as const;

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
    metric: 'cpu',
    id: `long-${shape}${inTurns ? '-turns' : ''}`,
    title: `Partial output of an 800 KB ${shape}${inTurns ? ', a delta a turn' : ''}`,
    workload: { ...partial(shape, 800_000, inTurns), warmUp: 2 },
    target: { kind: 'baseline', atMost: 15, baseline: partial(shape, 80_000, inTurns), name: '80 KB' },
    contenders: ['sluice'],
  };
}

const shortPartial: Row = {
  ...withSnapshots,
  id: 'short-partial',
  title: 'Partial output of 4 KB',
  workload: { ...partial('array', 4000, false), warmUp: 500 },
  target: { kind: 'peers', atLeast: 2 },
};

/** The same row by `agent.stream`, which makes its own snapshots. */
function byAgent(row: Row): Row {
  const { id, title, workload, target } = row;
  return {
    ...row,
    id: `agent-${id}`,
    title: `${title}, by \`agent.stream\``,
    workload: { ...workload, method: 'agent' },
    target:
      target.kind === 'baseline' ? { ...target, baseline: { ...target.baseline, method: 'agent' } } : target,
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
    metric: 'cpu',
    id: 'output',
    title: 'Small buffered object by `chatResult`',
    workload: { ...object, method: 'chatResult' },
    target: usualTarget,
  },
  {
    metric: 'cpu',
    id: 'text-json',
    title: 'Small buffered object by the `text-json` fallback',
    workload: { ...object, prompted: true },
    target: usualTarget,
  },
  {
    metric: 'cpu',
    id: 'repair',
    title: 'Small buffered object, right at the second attempt',
    workload: { ...object, firstReply: 'invalid', gather: object.atOnce },
    target: usualTarget,
  },
  {
    metric: 'cpu',
    id: 'large-schema',
    title: 'Object of 200 fields, with a 30 KB schema',
    workload: { ...object, warmUp: 2000, document: { shape: 'fields', bytes: 5000 } },
    target: usualTarget,
  },
  shortPartial,
  {
    ...withSnapshots,
    id: 'partial',
    title: 'Partial output of 80 KB in 16-byte deltas',
    workload: partial('array', 80_000, false),
    target: { kind: 'peers', atLeast: 10 },
  },
  tenfold('array', false),
  tenfold('string', false),
  {
    ...withSnapshots,
    id: 'partial-turns',
    title: 'Partial output of 80 KB, a delta a turn',
    workload: partial('array', 80_000, true),
    target: usualTarget,
  },
  tenfold('array', true),
  tenfold('string', true),
  byAgent(shortPartial),
  byAgent(tenfold('array', false)),
];
