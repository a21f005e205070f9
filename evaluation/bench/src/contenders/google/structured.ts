import { z } from 'zod';
import { documentSchema } from '../../work/schemas.js';
import type { Operation, Setup } from '../contender.js';
import { connect, parameters } from './calls.js';

// This SDK sends a schema, and leaves parsing and validation to its caller.
export function object(setup: Setup): Operation {
  const models = connect(setup);
  const schema = documentSchema(setup.workload);
  const request = parameters(setup, {
    responseMimeType: 'application/json',
    responseJsonSchema: z.toJSONSchema(schema),
  });
  return async (emit) => {
    const { text = '' } = await models.generateContent(request());
    emit(JSON.stringify(schema.parse(JSON.parse(text))));
  };
}
