import type { LanguageModel } from 'ai';
import { createEngine, questionIn } from '../../work/engine.js';
import type { Operation, Setup } from '../contender.js';
import { callOn, streamOn } from './calls.js';

type Model = Extract<LanguageModel, { specificationVersion: 'v4' }>;
type Parts = Awaited<ReturnType<Model['doStream']>>['stream'];

const ending = {
  finishReason: { unified: 'stop', raw: undefined },
  usage: {
    inputTokens: { total: undefined, noCache: undefined, cacheRead: undefined, cacheWrite: undefined },
    outputTokens: { total: undefined, text: undefined, reasoning: undefined },
  },
} as const;

function partsOf(deltas: AsyncIterable<string>): Parts {
  const id = '0';
  return new ReadableStream({
    async start(parts) {
      parts.enqueue({ type: 'text-start', id });
      for await (const delta of deltas) parts.enqueue({ type: 'text-delta', id, delta });
      parts.enqueue({ type: 'text-end', id });
      parts.enqueue({ type: 'finish', ...ending });
      parts.close();
    },
  });
}

function define(setup: Setup): Model {
  const engine = createEngine(setup);
  return {
    specificationVersion: 'v4',
    provider: 'engine',
    modelId: setup.model,
    supportedUrls: {},
    async doGenerate({ prompt }) {
      const text = await engine.generate(questionIn(prompt));
      return { content: [{ type: 'text', text }], warnings: [], ...ending };
    },
    doStream: ({ prompt }) => Promise.resolve({ stream: partsOf(engine.stream(questionIn(prompt))) }),
  };
}

export const customCall = (setup: Setup): Operation => callOn(define(setup), setup);
export const customStream = (setup: Setup): Operation => streamOn(define(setup), setup);
