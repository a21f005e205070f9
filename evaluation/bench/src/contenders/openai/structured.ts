import { zodResponseFormat, zodTextFormat } from 'openai/helpers/zod';
import { documentSchema } from '../../work/schemas.js';
import { chatBody, chatStreaming, responsesBody } from '../bodies.js';
import type { Operation, Setup } from '../contender.js';
import { SnapshotReader } from '../snapshots.js';
import { connect } from './calls.js';

function responsesObject(setup: Setup): Operation {
  const { responses } = connect(setup);
  const body = responsesBody(setup);
  const text = { format: zodTextFormat(documentSchema(setup.workload), 'output') };
  return async (emit) => emit(JSON.stringify((await responses.parse({ ...body(), text })).output_parsed));
}

export function object(setup: Setup): Operation {
  if (setup.protocol === 'openai-responses') return responsesObject(setup);
  const { completions } = connect(setup).chat;
  const body = chatBody(setup);
  const format = zodResponseFormat(documentSchema(setup.workload), 'output');
  return async (emit) => {
    const { choices } = await completions.parse({ ...body(), response_format: format });
    emit(JSON.stringify(choices[0]?.message.parsed));
  };
}

export function partial(setup: Setup): Operation {
  const { completions } = connect(setup).chat;
  const body = chatBody(setup);
  const format = zodResponseFormat(documentSchema(setup.workload), 'output');
  return async (emit) => {
    const reader = new SnapshotReader();
    const { choices } = await completions
      .stream({ ...body(), ...chatStreaming, response_format: format })
      // Past 1 KiB, `parsed` is null until the text has grown by half.
      .on('content.delta', ({ parsed }) => parsed && reader.read(parsed))
      .finalChatCompletion();
    emit(JSON.stringify(choices[0]?.message.parsed));
    return reader.finish();
  };
}
