import { createEngine } from '../../work/engine.js';
import type { Operation, Setup } from '../contender.js';

export function customCall(setup: Setup): Operation {
  const engine = createEngine(setup);
  return async (emit) => emit(await engine.generate(setup.prompt.question));
}

export function customStream(setup: Setup): Operation {
  const engine = createEngine(setup);
  return async (emit) => {
    for await (const text of engine.stream(setup.prompt.question)) emit(text);
  };
}
