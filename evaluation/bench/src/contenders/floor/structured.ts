// The floor parses and validates once, at the end, and has no snapshots.
import { outputReader } from '../../work/schemas.js';
import { codecs } from '../codecs.js';
import type { Operation, Setup } from '../contender.js';
import { call, stream } from './calls.js';

function validated(setup: Setup, ask: typeof call): Operation {
  const { schema, read } = outputReader(setup.workload);
  const operation = ask(setup, schema && codecs[setup.protocol].output(schema));
  return async (emit) => {
    let json = '';
    await operation((text) => (json += text));
    emit(read(json));
  };
}

export const object = (setup: Setup): Operation => validated(setup, call);
export const partial = (setup: Setup): Operation => validated(setup, stream);
