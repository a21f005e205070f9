import { AZURE_HOST } from '../openai/auth.js';

/** How a server wants the model's earlier reasoning back. `as_received` is in the field that it came in. */
export type ReasoningEcho = 'as_received' | 'none' | 'reasoning_content' | 'reasoning_details' | 'content';

/** The ids that a server accepts for tool calls: any, up to 40 characters, or nine letters and digits. */
export type CallIdFormat = 'any' | 'openai' | 'mistral';

/** Where servers differ in the requests that they accept. Replies are read by their shape, and need no table. */
export interface Quirks {
  readonly maxTokensField: 'max_tokens' | 'max_completion_tokens';
  readonly streamOptions: boolean;
  readonly reasoningEcho: ReasoningEcho;
  readonly callIdFormat: CallIdFormat;
  readonly jsonSchema: boolean;
  readonly pdf: boolean;
}

/** Right for xAI, Ollama, vLLM and llama.cpp. */
const USUAL: Quirks = {
  maxTokensField: 'max_tokens',
  streamOptions: true,
  reasoningEcho: 'as_received',
  callIdFormat: 'any',
  jsonSchema: true,
  pdf: true,
};

const OPENAI: Partial<Quirks> = {
  maxTokensField: 'max_completion_tokens',
  reasoningEcho: 'none',
  callIdFormat: 'openai',
};

const BY_HOST: readonly (readonly [RegExp, Partial<Quirks>])[] = [
  [/(^|\.)openai\.com$/, OPENAI],
  [AZURE_HOST, { ...OPENAI, pdf: false }],
  [/(^|\.)(deepseek\.com|z\.ai|bigmodel\.cn)$/, { reasoningEcho: 'reasoning_content', jsonSchema: false }],
  [/(^|\.)groq\.com$/, { maxTokensField: 'max_completion_tokens', reasoningEcho: 'none' }],
  [/(^|\.)mistral\.ai$/, { streamOptions: false, reasoningEcho: 'content', callIdFormat: 'mistral' }],
  [/(^|\.)openrouter\.ai$/, { reasoningEcho: 'reasoning_details' }],
];

/** The quirks of a host, less those that the options override. */
export function quirksOf({ hostname }: URL, options: Partial<Quirks>): Quirks {
  const known = { ...USUAL, ...BY_HOST.find(([host]) => host.test(hostname))?.[1] };
  return {
    ...known,
    maxTokensField: options.maxTokensField ?? known.maxTokensField,
    streamOptions: options.streamOptions ?? known.streamOptions,
    reasoningEcho: options.reasoningEcho ?? known.reasoningEcho,
    callIdFormat: options.callIdFormat ?? known.callIdFormat,
  };
}
