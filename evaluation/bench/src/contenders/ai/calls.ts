import { createAnthropic } from '@ai-sdk/anthropic';
import { createGoogleGenerativeAI } from '@ai-sdk/google';
import { createOpenAI } from '@ai-sdk/openai';
import {
  generateText,
  jsonSchema,
  streamText,
  type LanguageModel,
  type ModelMessage,
  type ToolSet,
} from 'ai';
import { apiKey, baseUrl, maxTokens, type Prompt } from '../../content.js';
import { noteOf, offeredTools } from '../../work/tools.js';
import type { Operation, Setup } from '../contender.js';

export const settings = { maxOutputTokens: maxTokens, maxRetries: 0 };

export function connect({ origin, protocol, model, injected }: Setup): LanguageModel {
  const options = { apiKey, baseURL: baseUrl(origin, protocol), ...injected };
  switch (protocol) {
    case 'openai-chat':
      return createOpenAI(options).chat(model);
    case 'openai-responses':
      return createOpenAI(options).responses(model);
    case 'anthropic':
      return createAnthropic(options)(model);
    case 'gemini':
      return createGoogleGenerativeAI(options)(model);
  }
}

export function messages({ history, question: text, image }: Prompt): ModelMessage[] {
  return [
    ...history,
    {
      role: 'user',
      // It takes bytes too, but encodes them in JavaScript, far more slowly than Node does.
      content: image
        ? [
            { type: 'text', text },
            { type: 'file', mediaType: 'image/png', data: image.toString('base64') },
          ]
        : text,
    },
  ];
}

function toolSet({ workload }: Setup): { tools?: ToolSet } {
  const entries = offeredTools(workload)?.map(
    ({ name, description, schema }) => [name, { description, inputSchema: jsonSchema(schema) }] as const,
  );
  return entries ? { tools: Object.fromEntries(entries) } : {};
}

export function callOn(model: LanguageModel, setup: Setup): Operation {
  const options = { ...settings, ...toolSet(setup) };
  return async (emit) => {
    const result = await generateText({ model, messages: messages(setup.prompt), ...options });
    if (!setup.workload.toolCalls) return emit(result.text);
    for (const { toolName, input } of result.toolCalls) emit(noteOf(toolName, input));
  };
}

export function streamOn(model: LanguageModel, setup: Setup): Operation {
  if (setup.workload.toolCalls) {
    const options = { ...settings, ...toolSet(setup) };
    return async (emit) => {
      for await (const part of streamText({ model, messages: messages(setup.prompt), ...options }).stream) {
        if (part.type === 'tool-call') emit(noteOf(part.toolName, part.input));
      }
    };
  }
  return async (emit) => {
    const { textStream } = streamText({ model, messages: messages(setup.prompt), ...settings });
    for await (const text of textStream) emit(text);
  };
}

export const call = (setup: Setup): Operation => callOn(connect(setup), setup);
export const stream = (setup: Setup): Operation => streamOn(connect(setup), setup);
