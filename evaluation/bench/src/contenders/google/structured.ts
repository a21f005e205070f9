import type { GenerateContentConfig } from '@google/genai';
import { outputReader } from '../../work/schemas.js';
import { geminiJson } from '../bodies.js';
import type { Operation, Setup } from '../contender.js';
import { connect, parameters } from './calls.js';

// This SDK sends a schema, and leaves parsing and validation to its caller.
export function generating(setup: Setup, config?: GenerateContentConfig): Operation {
  const models = connect(setup);
  const { schema, read } = outputReader(setup.workload);
  const request = parameters(setup, { ...config, ...(schema && geminiJson(schema)) });
  return async (emit) => emit(read((await models.generateContent(request())).text ?? ''));
}

export { generating as object };
