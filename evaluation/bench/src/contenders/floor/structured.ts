// The floor parses and validates once, at the end, and has no snapshots.
import { z } from 'zod';
import { maxTokens } from '../../content.js';
import { documentSchema } from '../../work/schemas.js';
import type { Protocol } from '../../workload.js';
import type { Operation, Setup } from '../contender.js';
import { call, stream } from './calls.js';

const FORMATS: Record<Protocol, (schema: object) => object> = {
  'openai-chat': (schema) => ({
    response_format: { type: 'json_schema', json_schema: { name: 'output', strict: true, schema } },
  }),
  'openai-responses': (schema) => ({
    text: { format: { type: 'json_schema', name: 'output', strict: true, schema } },
  }),
  anthropic: (schema) => ({ output_config: { format: { type: 'json_schema', schema } } }),
  gemini: (schema) => ({
    generationConfig: {
      maxOutputTokens: maxTokens,
      responseMimeType: 'application/json',
      responseJsonSchema: schema,
    },
  }),
};

function validated(setup: Setup, ask: typeof call): Operation {
  const schema = documentSchema(setup.workload);
  const operation = ask(setup, FORMATS[setup.protocol](z.toJSONSchema(schema)));
  return async (emit) => {
    let json = '';
    await operation((text) => (json += text));
    emit(JSON.stringify(schema.parse(JSON.parse(json))));
  };
}

export const object = (setup: Setup): Operation => validated(setup, call);
export const partial = (setup: Setup): Operation => validated(setup, stream);
