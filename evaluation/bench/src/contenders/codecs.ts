// The least that a client must know of each protocol, for the floor and for the loops around an SDK.
import type Anthropic from '@anthropic-ai/sdk';
import type { GenerateContentResponse } from '@google/genai';
import type OpenAI from 'openai';
import { apiKey, maxTokens } from '../content.js';
import type { OfferedTool } from '../work/tools.js';
import type { Protocol } from '../workload.js';
import {
  anthropicBody,
  chatBody,
  chatStreaming,
  geminiContents,
  geminiJson,
  geminiTools,
  responsesBody,
} from './bodies.js';
import type { Setup } from './contender.js';
import { anthropicNotes, chatNotes, geminiNotes, responsesNotes } from './notes.js';

interface Codec {
  readonly headers: Record<string, string>;
  readonly streaming: object;
  body(setup: Setup, offered?: OfferedTool[]): () => object;
  /** The fields of a request that hold its answer to a schema. */
  output(schema: object): object;
  text(reply: unknown): string | null | undefined;
  notes(reply: unknown): string;
  readonly delta: (event: never) => string | null | undefined;
}

const geminiText = (reply: GenerateContentResponse): string | undefined =>
  reply.candidates?.[0]?.content?.parts?.[0]?.text;

export const codecs: Record<Protocol, Codec> = {
  'openai-chat': {
    headers: { authorization: `Bearer ${apiKey}` },
    streaming: chatStreaming,
    body: chatBody,
    output: (schema) => ({
      response_format: { type: 'json_schema', json_schema: { name: 'output', strict: true, schema } },
    }),
    text: (reply: OpenAI.ChatCompletion) => reply.choices[0]?.message.content,
    notes: chatNotes,
    delta: (chunk: OpenAI.ChatCompletionChunk) => chunk.choices[0]?.delta.content,
  },
  'openai-responses': {
    headers: { authorization: `Bearer ${apiKey}` },
    streaming: { stream: true },
    body: responsesBody,
    output: (schema) => ({ text: { format: { type: 'json_schema', name: 'output', strict: true, schema } } }),
    text: (reply: { output: { content: { text: string }[] }[] }) => reply.output[0]?.content[0]?.text,
    notes: responsesNotes,
    delta: (event: { delta?: string }) => event.delta,
  },
  anthropic: {
    headers: { 'x-api-key': apiKey, 'anthropic-version': '2023-06-01' },
    streaming: { stream: true },
    body: anthropicBody,
    output: (schema) => ({ output_config: { format: { type: 'json_schema', schema } } }),
    text: (reply: { content: Anthropic.TextBlock[] }) => reply.content[0]?.text,
    notes: anthropicNotes,
    delta: (event: { delta?: { text?: string } }) => event.delta?.text,
  },
  gemini: {
    headers: { 'x-goog-api-key': apiKey },
    streaming: {},
    body(setup, offered) {
      const contents = geminiContents(setup);
      const tools = geminiTools(setup, offered);
      return () => ({ contents: contents(), ...tools, generationConfig: { maxOutputTokens: maxTokens } });
    },
    output: (schema) => ({ generationConfig: { maxOutputTokens: maxTokens, ...geminiJson(schema) } }),
    text: geminiText,
    notes: geminiNotes,
    delta: geminiText,
  },
};
