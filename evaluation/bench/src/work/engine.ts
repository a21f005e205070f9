import assert from 'node:assert/strict';
import type { Setup } from '../contenders/contender.js';
import { answer } from './answer.js';

/** A model in the caller's own process, which has its answer ready. It throws on any other question. */
export interface Engine {
  generate(question: unknown): Promise<string>;
  stream(question: unknown): AsyncIterable<string>;
}

export function createEngine({ prompt, workload }: Setup): Engine {
  const deltas = answer(workload);
  const text = deltas.join('');
  return {
    generate(question) {
      assert.equal(question, prompt.question);
      return Promise.resolve(text);
    },
    async *stream(question) {
      assert.equal(question, prompt.question);
      for (const delta of deltas) yield delta;
    },
  };
}

/** The text of the first part of a request's first message. */
export function questionIn([first]: readonly { readonly content: unknown }[]): unknown {
  const content = first?.content;
  return typeof content === 'string' ? content : (content as { text?: string }[])[0]?.text;
}
