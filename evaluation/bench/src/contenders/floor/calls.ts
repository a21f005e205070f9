// A bare client: undici's `dispatch`, JSON and a split on newlines, with no checks or limits.
import { StringDecoder } from 'node:string_decoder';
import type Anthropic from '@anthropic-ai/sdk';
import type { GenerateContentResponse } from '@google/genai';
import type OpenAI from 'openai';
import { apiKey, endpoint, maxTokens } from '../../content.js';
import type { Protocol } from '../../workload.js';
import {
  anthropicBody,
  chatBody,
  chatStreaming,
  geminiContents,
  geminiTools,
  responsesBody,
} from '../bodies.js';
import type { Operation, Setup } from '../contender.js';
import { anthropicNotes, chatNotes, geminiNotes, responsesNotes } from '../notes.js';
import { createPost, postForJson, type Post } from './post.js';

interface Codec {
  readonly headers: Record<string, string>;
  readonly streaming: object;
  body(setup: Setup): () => object;
  text(reply: unknown): string | null | undefined;
  notes(reply: unknown): string;
  delta(event: unknown): string | null | undefined;
}

const geminiText = (reply: GenerateContentResponse): string | undefined =>
  reply.candidates?.[0]?.content?.parts?.[0]?.text;

const codecs: Record<Protocol, Codec> = {
  'openai-chat': {
    headers: { authorization: `Bearer ${apiKey}` },
    streaming: chatStreaming,
    body: chatBody,
    text: (reply: OpenAI.ChatCompletion) => reply.choices[0]?.message.content,
    notes: chatNotes,
    delta: (chunk: OpenAI.ChatCompletionChunk) => chunk.choices[0]?.delta.content,
  },
  'openai-responses': {
    headers: { authorization: `Bearer ${apiKey}` },
    streaming: { stream: true },
    body: responsesBody,
    text: (reply: { output: { content: { text: string }[] }[] }) => reply.output[0]?.content[0]?.text,
    notes: responsesNotes,
    delta: (event: { delta?: string }) => event.delta,
  },
  anthropic: {
    headers: { 'x-api-key': apiKey, 'anthropic-version': '2023-06-01' },
    streaming: { stream: true },
    body: anthropicBody,
    text: (reply: { content: Anthropic.TextBlock[] }) => reply.content[0]?.text,
    notes: anthropicNotes,
    delta: (event: { delta?: { text?: string } }) => event.delta?.text,
  },
  gemini: {
    headers: { 'x-goog-api-key': apiKey },
    streaming: {},
    body(setup) {
      const contents = geminiContents(setup);
      const tools = geminiTools(setup);
      return () => ({ contents: contents(), ...tools, generationConfig: { maxOutputTokens: maxTokens } });
    },
    text: geminiText,
    notes: geminiNotes,
    delta: geminiText,
  },
};

export function postToModel(setup: Setup, streaming: boolean): Post {
  const headers = { 'content-type': 'application/json', ...codecs[setup.protocol].headers };
  return createPost(setup, endpoint(setup.protocol, streaming), headers);
}

function bodyWith(setup: Setup, fields?: object): () => object {
  const body = codecs[setup.protocol].body(setup);
  return fields ? () => ({ ...body(), ...fields }) : body;
}

/** `fields` are added to the request's body. */
export function call(setup: Setup, fields?: object): Operation {
  const { gzip, toolCalls } = setup.workload;
  const codec = codecs[setup.protocol];
  const post = postToModel(setup, false);
  const body = bodyWith(setup, fields);
  return async (emit) => {
    const reply = await postForJson(post, body(), gzip);
    emit(toolCalls ? codec.notes(reply) : (codec.text(reply) ?? ''));
  };
}

export function stream(setup: Setup, fields?: object): Operation {
  const codec = codecs[setup.protocol];
  const post = postToModel(setup, true);
  const body = bodyWith(setup, { ...codec.streaming, ...fields });
  return (emit) => {
    const decoder = new StringDecoder();
    let rest = '';
    return post(JSON.stringify(body()), (chunk) => {
      const lines = (rest + decoder.write(chunk)).split('\n');
      rest = lines.pop() ?? '';
      for (const line of lines) {
        if (line.startsWith('data: {')) emit(codec.delta(JSON.parse(line.slice('data: '.length))) ?? '');
      }
    });
  };
}
