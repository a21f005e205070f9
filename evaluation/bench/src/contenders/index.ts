import { protocols, type Protocol } from '../workload.js';

/** The folder beside this file that has the same name holds a contender's operations. */
export type ContenderName = 'sluice' | 'openai' | 'anthropic' | 'google' | 'mcp' | 'ai' | 'floor';

export interface Contender {
  readonly name: ContenderName;
  readonly column: 'sluice' | 'sdk' | 'ai' | 'floor';
  readonly protocols: readonly Protocol[];
  readonly packages: readonly string[];
}

export const contenders: readonly Contender[] = [
  { name: 'sluice', column: 'sluice', protocols, packages: ['sluice-ai'] },
  { name: 'openai', column: 'sdk', protocols: ['openai-chat', 'openai-responses'], packages: ['openai'] },
  { name: 'anthropic', column: 'sdk', protocols: ['anthropic'], packages: ['@anthropic-ai/sdk'] },
  { name: 'google', column: 'sdk', protocols: ['gemini'], packages: ['@google/genai'] },
  { name: 'mcp', column: 'sdk', protocols: [], packages: ['@modelcontextprotocol/client'] },
  {
    name: 'ai',
    column: 'ai',
    protocols,
    packages: ['ai', '@ai-sdk/openai', '@ai-sdk/anthropic', '@ai-sdk/google', '@ai-sdk/mcp'],
  },
  { name: 'floor', column: 'floor', protocols, packages: ['undici'] },
];
