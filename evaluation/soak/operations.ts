import { AiError } from 'sluice-ai';
import { z } from 'zod';
import { check, type Observation } from './checks.js';
import { promptOf, type Kind } from './plan.js';
import type { Rig } from './rig.js';

type Limits = { signal: AbortSignal; timeoutMs?: number };
type Users = NonNullable<ReturnType<Rig['lanes'][number]['get']>>;
type Operation = (users: Users & Pick<Rig, 'executor'>, seen: Observation, limits: Limits) => Promise<string>;

const schema = z.object({ id: z.int() });
const budget = { maxTotalTokens: 1_000_000 };
/** Most operations share a signal that outlives them, as a server's requests do. */
export const lifetime = new AbortController().signal;

/** Reads a stream, or leaves it after its first text. `end` gives the outcome of a last event. */
async function read<Event extends { type: string; kind?: string; delta?: string }>(
  events: AsyncIterable<Event>,
  seen: Observation,
  end: (event: Event) => string | undefined,
): Promise<string> {
  let outcome: string | undefined;
  for await (const event of events) {
    check(outcome === undefined, 'an event followed the last', seen);
    if (event.type === 'part_delta' && event.kind === 'text') seen.text += event.delta;
    outcome = end(event);
    if (seen.plan.interruption === 'leave' && (seen.text || event.type === 'partial_output')) return 'left';
  }
  return outcome ?? 'no last event';
}

function objectOutcome(
  seen: Observation,
  result: Pick<Observation, 'ledger'> & { data: { id: number } },
): string {
  seen.ledger = result.ledger;
  return result.data.id === seen.plan.id ? 'succeeded' : "another's object";
}

function runOutcome(seen: Observation, result: Awaited<ReturnType<Users['agent']['run']>>): string {
  seen.ledger = result.ledger;
  if (result.status !== 'completed') return result.status;
  seen.text ||= result.output;
  return 'succeeded';
}

const OPERATIONS: Record<Kind, Operation> = {
  async call({ provider }, seen, limits) {
    const result = await provider.chatResult(promptOf(seen.plan), { ...limits, budget });
    seen.text = result.text;
    seen.ledger = result.ledger;
    return 'succeeded';
  },
  stream: ({ provider }, seen, limits) =>
    read(provider.streamEvents(promptOf(seen.plan), { ...limits, budget }), seen, (event) => {
      if (event.type !== 'finish') return undefined;
      seen.ledger = event.result.ledger;
      return 'succeeded';
    }),
  async tool({ executor }, { plan }, { signal, timeoutMs }) {
    const session = await executor.session(`user-${plan.id}`);
    const { state } = await session.execute(
      timeoutMs ? 'hurried' : 'charge',
      { order: `order-${plan.id}` },
      { signal },
    );
    await session.close();
    return state;
  },
  object: async ({ client }, seen, limits) =>
    objectOutcome(seen, await client.generate(promptOf(seen.plan), { schema }, limits)),
  objectStream: ({ client }, seen, limits) =>
    read(client.stream(promptOf(seen.plan), { schema }, limits), seen, (event) =>
      event.type === 'final_result' ? objectOutcome(seen, event) : undefined,
    ),
  agent: async ({ agent, hurried }, seen, { signal, timeoutMs }) =>
    runOutcome(seen, await (timeoutMs ? hurried : agent).run(promptOf(seen.plan), { signal, host: 'user' })),
  agentStream: ({ agent, hurried }, seen, { signal, timeoutMs }) =>
    read((timeoutMs ? hurried : agent).stream(promptOf(seen.plan), { signal, host: 'user' }), seen, (event) =>
      event.type === 'final_result' || event.type === 'stopped' ? runOutcome(seen, event.result) : undefined,
    ),
};

/** Carries out an operation's plan, and notes what its caller sees. */
export async function operate({ lanes, executor }: Rig, seen: Observation): Promise<void> {
  const { kind, lane, stack, interruption, afterMs } = seen.plan;
  const controller = interruption === 'abort' ? new AbortController() : undefined;
  const timer = controller && setTimeout(() => controller.abort(), afterMs);
  const limits = {
    signal: controller?.signal ?? lifetime,
    ...(interruption === 'timeout' && { timeoutMs: afterMs }),
  };
  try {
    seen.outcome = await OPERATIONS[kind]({ ...lanes[lane]!.get(stack)!, executor }, seen, limits);
  } catch (error) {
    if (!(error instanceof AiError)) throw error;
    seen.error = error;
    seen.outcome = error.code;
    seen.ledger = error.ledger;
  } finally {
    clearTimeout(timer);
  }
}
