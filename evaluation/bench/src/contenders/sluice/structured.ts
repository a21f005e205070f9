import { createStructuredClient, type StructuredClient } from 'sluice-ai/structured';
import { maxTokens } from '../../content.js';
import { documentSchema } from '../../work/schemas.js';
import type { Operation, Setup } from '../contender.js';
import { SnapshotReader } from '../snapshots.js';
import { connect, messages } from './calls.js';

function createClient(setup: Setup): StructuredClient {
  return setup.own(createStructuredClient({ provider: connect(setup) }));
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

export function partial(setup: Setup): Operation {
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
