import {
  GoogleGenAI,
  type GenerateContentConfig,
  type GenerateContentParameters,
  type Models,
} from '@google/genai';
import { apiKey, maxTokens } from '../../content.js';
import { geminiContents, geminiTools } from '../bodies.js';
import type { Operation, Setup } from '../contender.js';
import { geminiNotes } from '../notes.js';
import { streamedNotes } from '../streamed-notes.js';

// This SDK retries only when it is given `retryOptions`.
export function connect({ origin, injected }: Setup): Models {
  return new GoogleGenAI({ apiKey, httpOptions: { baseUrl: origin, apiVersion: 'v1beta', ...injected } })
    .models;
}

export function parameters(setup: Setup, config?: GenerateContentConfig): () => GenerateContentParameters {
  const contents = geminiContents(setup);
  const tools = geminiTools(setup);
  return () => ({
    model: setup.model,
    contents: contents(),
    config: { maxOutputTokens: maxTokens, ...tools, ...config },
  });
}

export function call(setup: Setup): Operation {
  const models = connect(setup);
  const request = parameters(setup);
  if (setup.workload.toolCalls)
    return async (emit) => emit(geminiNotes(await models.generateContent(request())));
  return async (emit) => emit((await models.generateContent(request())).text ?? '');
}

export function stream(setup: Setup): Operation {
  const models = connect(setup);
  const request = parameters(setup);
  const open = () => models.generateContentStream(request());
  if (setup.workload.toolCalls) return streamedNotes(setup, open);
  return async (emit) => {
    for await (const chunk of await open()) emit(chunk.text ?? '');
  };
}
