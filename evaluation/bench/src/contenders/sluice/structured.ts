import { createAgent } from 'sluice-ai/agent';
import { createStructuredClient, type StructuredClient } from 'sluice-ai/structured';
import { maxTokens } from '../../content.js';
import { documentSchema } from '../../work/schemas.js';
import type { Operation, Setup } from '../contender.js';
import { SnapshotReader } from '../snapshots.js';
import { agentOptions, outputOf } from './agent.js';
import { connect, messages } from './calls.js';

function createClient(setup: Setup): StructuredClient {
  return setup.own(
    createStructuredClient({
      provider: connect(setup),
      ...(setup.workload.firstReply && { maxAttempts: 2 }),
      ...(setup.workload.prompted && { fallback: 'text-json' }),
    }),
  );
}

export function object(setup: Setup): Operation {
  const output = { schema: documentSchema(setup.workload) };
  if (setup.workload.method === 'chatResult') {
    const provider = connect(setup);
    return async (emit) =>
      emit(JSON.stringify((await provider.chatResult(messages(setup.prompt), { output, maxTokens })).data));
  }
  const client = createClient(setup);
  return async (emit) =>
    emit(JSON.stringify((await client.generate(messages(setup.prompt), output, { maxTokens })).data));
}

function agentPartial(setup: Setup): Operation {
  const agent = setup.own(createAgent({ ...agentOptions(setup), output: documentSchema(setup.workload) }));
  return async (emit) => {
    const reader = new SnapshotReader();
    for await (const event of agent.stream(messages(setup.prompt))) {
      if (event.type === 'partial_output') reader.read(event.value);
      else if (event.type === 'final_result') emit(outputOf(event.result));
    }
    return reader.finish();
  };
}

export function partial(setup: Setup): Operation {
  if (setup.workload.method === 'agent') return agentPartial(setup);
  const client = createClient(setup);
  const output = { schema: documentSchema(setup.workload) };
  return async (emit) => {
    const reader = new SnapshotReader();
    for await (const event of client.stream(messages(setup.prompt), output, { maxTokens })) {
      if (event.type === 'partial_output') reader.read(event.value);
      else emit(JSON.stringify(event.data));
    }
    return reader.finish();
  };
}
