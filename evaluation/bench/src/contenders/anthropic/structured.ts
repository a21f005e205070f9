import { zodOutputFormat } from '@anthropic-ai/sdk/helpers/zod';
import { documentSchema } from '../../work/schemas.js';
import { anthropicBody } from '../bodies.js';
import type { Operation, Setup } from '../contender.js';
import { connect } from './calls.js';

export function object(setup: Setup): Operation {
  const { messages } = connect(setup);
  const body = anthropicBody(setup);
  const format = zodOutputFormat(documentSchema(setup.workload));
  return async (emit) =>
    emit(JSON.stringify((await messages.parse({ ...body(), output_config: { format } })).parsed_output));
}
