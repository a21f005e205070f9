import { createAnthropic } from '@ai-sdk/anthropic';
import { createGoogleGenerativeAI } from '@ai-sdk/google';
import { createOpenAI } from '@ai-sdk/openai';
import { generateText, streamText, type LanguageModel, type ModelMessage } from 'ai';
import { apiKey, baseUrl, maxTokens, type Prompt } from '../content.js';
import type { Operation, Setup } from './contender.js';

const settings = { maxOutputTokens: maxTokens, maxRetries: 0 };

function connect({ origin, protocol, model }: Setup): LanguageModel {
  const options = { apiKey, baseURL: baseUrl(origin, protocol) };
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

function messages({ history, question: text, image }: Prompt): ModelMessage[] {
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

export function call(setup: Setup): Operation {
  const model = connect(setup);
  return async (emit) =>
    emit((await generateText({ model, messages: messages(setup.prompt), ...settings })).text);
}

export function stream(setup: Setup): Operation {
  const model = connect(setup);
  return async (emit) => {
    const { textStream } = streamText({ model, messages: messages(setup.prompt), ...settings });
    for await (const text of textStream) emit(text);
  };
}
