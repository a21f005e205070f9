import { createHash } from 'node:crypto';

export const PROTOCOLS = ['openai-chat', 'openai-responses', 'anthropic', 'gemini'] as const;
export const STACKS = ['bare', 'retry', 'fallback', 'stacked'] as const;
const KINDS = [
  'call',
  'call',
  'stream',
  'stream',
  'tool',
  'object',
  'objectStream',
  'agent',
  'agentStream',
] as const;
const FAULTS = [
  '429',
  '500',
  'cutEarly',
  'cutLate',
  'endEarly',
  'garbage',
  'stallEarly',
  'stallLate',
] as const;

/** The slots of each provider, and of each executor. They are few, so that queues fill. */
export const MAX_CONCURRENT = 8;
/** The deltas in a text reply. */
export const DELTAS = 3;

export type Kind = (typeof KINDS)[number];
export type Fault = (typeof FAULTS)[number] | 'slow' | 'none';

/** One operation, and all that is to go wrong with it. */
export interface Plan {
  readonly id: number;
  readonly kind: Kind;
  readonly inspected: boolean;
  /** The index of its first protocol. */
  readonly lane: number;
  readonly stack: (typeof STACKS)[number];
  /** What the server does to its first requests. */
  readonly faults: readonly Fault[];
  readonly handler: 'returns' | 'throws' | 'ignoresSignal';
  readonly interruption: 'abort' | 'timeout' | 'leave' | undefined;
  readonly afterMs: number;
}

/** The seed fixes each operation's plan. How the operations interleave is left to the machine. */
export function planOf(seed: number, id: number): Plan {
  const bytes = createHash('sha256').update(`${seed}:${id}`).digest().values();
  const draw = (): number => bytes.next().value! / 256;
  const pick = <T>(choices: readonly T[]): T => choices[Math.floor(draw() * choices.length)]!;

  // Now and then everybody wants the same provider, and it is slow.
  const stampede = id % 2000 < 60;
  const faults = [0, 1, 2].map((): Fault =>
    draw() < 0.1 ? pick(FAULTS) : stampede || draw() < 0.05 ? 'slow' : 'none',
  );
  const stalls = faults.some((fault) => fault.startsWith('stall'));
  const chance = draw() < 0.06 ? pick(['abort', 'timeout', 'leave'] as const) : undefined;
  return {
    id,
    kind: pick(KINDS),
    inspected: !stampede && draw() < 0.25,
    lane: stampede ? 0 : pick([0, 1, 2, 3]),
    stack: pick(STACKS),
    faults,
    handler: draw() < 0.8 ? 'returns' : pick(['throws', 'ignoresSignal'] as const),
    interruption: stalls ? pick(['abort', 'timeout'] as const) : chance,
    afterMs: 1 + Math.floor(draw() * 60),
  };
}

/** The prompt tells the server what to do. */
export const promptOf = ({ id, kind, faults }: Plan): string => `soak ${id} ${kind} ${faults.join(',')}`;

/** Each delta names its operation and request, so a reader can tell a replay or another's answer. */
export const deltasOf = (id: number, request: number): string[] =>
  Array.from({ length: DELTAS }, (_, index) => `${id}.${request}.${index} `);
