// Reads the tool calls of a reply in each vendor's own shape, for its SDK and the floor, and joins their notes.
import type Anthropic from '@anthropic-ai/sdk';
import type { GenerateContentResponse } from '@google/genai';
import type OpenAI from 'openai';
import { noteOf } from '../work/tools.js';

export function chatNotes({ choices }: OpenAI.ChatCompletion): string {
  return (choices[0]?.message.tool_calls ?? [])
    .map((call) =>
      call.type === 'function' ? noteOf(call.function.name, JSON.parse(call.function.arguments)) : '',
    )
    .join('');
}

export function responsesNotes({ output }: OpenAI.Responses.Response): string {
  return output
    .map((item) => (item.type === 'function_call' ? noteOf(item.name, JSON.parse(item.arguments)) : ''))
    .join('');
}

export function anthropicNotes({ content }: Anthropic.Message): string {
  return content.map((block) => (block.type === 'tool_use' ? noteOf(block.name, block.input) : '')).join('');
}

export function geminiNotes({ candidates }: GenerateContentResponse): string {
  return (candidates?.[0]?.content?.parts ?? [])
    .map(({ functionCall }) => noteOf(functionCall?.name, functionCall?.args))
    .join('');
}
