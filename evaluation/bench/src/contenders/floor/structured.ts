// The floor parses and validates once, at the end, and has no snapshots.
import { z } from 'zod';
import { documentSchema } from '../../work/schemas.js';
import type { Operation, Setup } from '../contender.js';
import { call, stream } from './calls.js';

function validated(setup: Setup, ask: typeof call): Operation {
  const schema = documentSchema(setup.workload);
  const format = { name: 'output', strict: true, schema: z.toJSONSchema(schema) };
  const operation = ask(setup, { response_format: { type: 'json_schema', json_schema: format } });
  return async (emit) => {
    let json = '';
    await operation((text) => (json += text));
    emit(JSON.stringify(schema.parse(JSON.parse(json))));
  };
}

export const object = (setup: Setup): Operation => validated(setup, call);
export const partial = (setup: Setup): Operation => validated(setup, stream);
