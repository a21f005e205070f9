// Requests in each vendor's own shape, shared by its SDK and the floor. The imports are types only, so
// no SDK is loaded into another contender's process.
import type Anthropic from '@anthropic-ai/sdk';
import type { Content, GenerateContentConfig, Tool } from '@google/genai';
import type OpenAI from 'openai';
import { maxTokens } from '../content.js';
import { offeredTools } from '../work/tools.js';
import type { Setup } from './contender.js';

const dataUrl = (image: Buffer): string => `data:image/png;base64,${image.toString('base64')}`;

export function chatBody(
  { model, prompt, workload }: Setup,
  offered = offeredTools(workload),
): () => OpenAI.ChatCompletionCreateParamsNonStreaming {
  const { history, question: text, image } = prompt;
  const tools = offered?.map(({ schema, ...tool }): OpenAI.ChatCompletionTool => ({
    type: 'function',
    function: { ...tool, parameters: schema },
  }));
  return () => ({
    model,
    max_completion_tokens: maxTokens,
    ...(tools && { tools }),
    messages: [
      ...history,
      {
        role: 'user',
        content: image
          ? [
              { type: 'text', text },
              { type: 'image_url', image_url: { url: dataUrl(image) } },
            ]
          : text,
      },
    ],
  });
}

export const chatStreaming = { stream: true, stream_options: { include_usage: true } } as const;

export function responsesBody(
  { model, prompt, workload }: Setup,
  offered = offeredTools(workload),
): () => OpenAI.Responses.ResponseCreateParamsNonStreaming {
  const { history, question: text, image } = prompt;
  const tools = offered?.map(({ schema, ...tool }): OpenAI.Responses.Tool => ({
    type: 'function',
    ...tool,
    parameters: schema,
    strict: false,
  }));
  return () => ({
    model,
    max_output_tokens: maxTokens,
    ...(tools && { tools }),
    store: false,
    input: [
      ...history,
      {
        role: 'user',
        content: image
          ? [
              { type: 'input_text', text },
              { type: 'input_image', image_url: dataUrl(image), detail: 'auto' },
            ]
          : text,
      },
    ],
  });
}

export function anthropicBody(
  { model, prompt, workload }: Setup,
  offered = offeredTools(workload),
): () => Anthropic.MessageCreateParamsNonStreaming {
  const { history, question: text, image } = prompt;
  const tools = offered?.map(({ schema, ...tool }) => ({ ...tool, input_schema: schema }));
  return () => ({
    model,
    max_tokens: maxTokens,
    ...(tools && { tools }),
    messages: [
      ...history,
      {
        role: 'user',
        content: image
          ? [
              { type: 'text', text },
              {
                type: 'image',
                source: { type: 'base64', media_type: 'image/png', data: image.toString('base64') },
              },
            ]
          : text,
      },
    ],
  });
}

export function geminiTools({ workload }: Setup, offered = offeredTools(workload)): { tools?: Tool[] } {
  const functionDeclarations = offered?.map(({ schema, ...tool }) => ({
    ...tool,
    parametersJsonSchema: schema,
  }));
  return functionDeclarations ? { tools: [{ functionDeclarations }] } : {};
}

export function geminiContents({ prompt }: Setup): () => Content[] {
  const { question: text, image } = prompt;
  const history = prompt.history.map(({ role, content }) => ({
    role: role === 'user' ? 'user' : 'model',
    parts: [{ text: content }],
  }));
  return () => [
    ...history,
    {
      role: 'user',
      parts: image
        ? [{ text }, { inlineData: { mimeType: 'image/png', data: image.toString('base64') } }]
        : [{ text }],
    },
  ];
}

export const geminiJson = (schema: object): GenerateContentConfig => ({
  responseMimeType: 'application/json',
  responseJsonSchema: schema,
});
