import { generateText, Output, streamText } from 'ai';
import { documentSchema } from '../../work/schemas.js';
import type { Operation, Setup } from '../contender.js';
import { SnapshotReader } from '../snapshots.js';
import { connect, messages, settings } from './calls.js';

export function object(setup: Setup): Operation {
  const model = connect(setup);
  const output = Output.object({ schema: documentSchema(setup.workload) });
  return async (emit) => {
    const result = await generateText({ model, messages: messages(setup.prompt), output, ...settings });
    emit(JSON.stringify(result.output));
  };
}

export function partial(setup: Setup): Operation {
  const model = connect(setup);
  const output = Output.object({ schema: documentSchema(setup.workload) });
  return async (emit) => {
    const reader = new SnapshotReader();
    const result = streamText({ model, messages: messages(setup.prompt), output, ...settings });
    for await (const snapshot of result.partialOutputStream) reader.read(snapshot);
    emit(JSON.stringify(await result.output));
    return reader.finish();
  };
}
