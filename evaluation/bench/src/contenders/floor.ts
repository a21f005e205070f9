// A bare client: undici's `dispatch`, JSON and a split on newlines, with no checks or limits.
import { StringDecoder } from 'node:string_decoder';
import type Anthropic from '@anthropic-ai/sdk';
import type { GenerateContentResponse } from '@google/genai';
import type OpenAI from 'openai';
import { Pool } from 'undici';
import { apiKey, endpoint, maxTokens } from '../content.js';
import type { Protocol } from '../row.js';
import { anthropicBody, chatBody, chatStreaming, geminiContents, responsesBody } from './bodies.js';
import type { Operation, Setup } from './contender.js';

interface Codec {
  readonly headers: Record<string, string>;
  readonly streaming: object;
  body(setup: Setup): () => object;
  text(reply: unknown): string | null | undefined;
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
    delta: (chunk: OpenAI.ChatCompletionChunk) => chunk.choices[0]?.delta.content,
  },
  'openai-responses': {
    headers: { authorization: `Bearer ${apiKey}` },
    streaming: { stream: true },
    body: responsesBody,
    text: (reply: { output: { content: { text: string }[] }[] }) => reply.output[0]?.content[0]?.text,
    delta: (event: { delta?: string }) => event.delta,
  },
  anthropic: {
    headers: { 'x-api-key': apiKey, 'anthropic-version': '2023-06-01' },
    streaming: { stream: true },
    body: anthropicBody,
    text: (reply: { content: Anthropic.TextBlock[] }) => reply.content[0]?.text,
    delta: (event: { delta?: { text?: string } }) => event.delta?.text,
  },
  gemini: {
    headers: { 'x-goog-api-key': apiKey },
    streaming: {},
    body(setup) {
      const contents = geminiContents(setup);
      return () => ({ contents: contents(), generationConfig: { maxOutputTokens: maxTokens } });
    },
    text: geminiText,
    delta: geminiText,
  },
};

function connect(setup: Setup, streaming: boolean): (onData: (chunk: Buffer) => void) => Promise<void> {
  const codec = codecs[setup.protocol];
  const pool = setup.own(new Pool(setup.origin));
  const path = endpoint(setup.protocol, streaming);
  const headers = { 'content-type': 'application/json', ...codec.headers };
  const body = codec.body(setup);
  return (onData) =>
    new Promise((resolve, reject) => {
      const json = JSON.stringify(streaming ? { ...body(), ...codec.streaming } : body());
      pool.dispatch(
        { method: 'POST', path, headers, body: json },
        {
          // undici recognises this style of handler by its `onRequestStart`.
          onRequestStart: () => {},
          onResponseData: (_, chunk) => onData(chunk),
          onResponseEnd: () => resolve(),
          onResponseError: (_, error) => reject(error),
        },
      );
    });
}

export function call(setup: Setup): Operation {
  const codec = codecs[setup.protocol];
  const post = connect(setup, false);
  return async (emit) => {
    const chunks: Buffer[] = [];
    await post((chunk) => chunks.push(chunk));
    emit(codec.text(JSON.parse(Buffer.concat(chunks).toString())) ?? '');
  };
}

export function stream(setup: Setup): Operation {
  const codec = codecs[setup.protocol];
  const post = connect(setup, true);
  return (emit) => {
    const decoder = new StringDecoder();
    let rest = '';
    return post((chunk) => {
      const lines = (rest + decoder.write(chunk)).split('\n');
      rest = lines.pop() ?? '';
      for (const line of lines) {
        if (line.startsWith('data: {')) emit(codec.delta(JSON.parse(line.slice('data: '.length))) ?? '');
      }
    });
  };
}
