// A tool call and its result as turns of each protocol's history.
import type Anthropic from '@anthropic-ai/sdk';
import type { Content, GenerateContentResponse } from '@google/genai';
import type OpenAI from 'openai';
import { orderTool, type Order } from '../work/tools.js';
import type { Protocol } from '../workload.js';

interface ToolTurns {
  /** The field of a request that holds its history. */
  readonly field: 'messages' | 'input' | 'contents';
  /** The turn in which a reply calls a tool, if it does. */
  call(reply: unknown): object | undefined;
  name(call: object): string | undefined;
  input(call: object): unknown;
  result(call: object, order: Order): object;
}

type ChatCall = { tool_calls: [OpenAI.ChatCompletionMessageFunctionToolCall] };
type ResponsesCall = OpenAI.Responses.ResponseFunctionToolCall;
type AnthropicCall = { content: [Anthropic.ToolUseBlock] };

export const toolTurns: Record<Protocol, ToolTurns> = {
  'openai-chat': {
    field: 'messages',
    call({ choices }: OpenAI.ChatCompletion) {
      const { role, content, tool_calls } = choices[0]!.message;
      return tool_calls && { role, content, tool_calls };
    },
    name: ({ tool_calls }: ChatCall) => tool_calls[0].function.name,
    input: ({ tool_calls }: ChatCall): unknown => JSON.parse(tool_calls[0].function.arguments),
    result: ({ tool_calls }: ChatCall, order) => ({
      role: 'tool',
      tool_call_id: tool_calls[0].id,
      content: JSON.stringify(order),
    }),
  },
  'openai-responses': {
    field: 'input',
    call: ({ output }: OpenAI.Responses.Response) => output.find(({ type }) => type === 'function_call'),
    name: (call: ResponsesCall) => call.name,
    input: (call: ResponsesCall): unknown => JSON.parse(call.arguments),
    result: ({ call_id }: ResponsesCall, order) => ({
      type: 'function_call_output',
      call_id,
      output: JSON.stringify(order),
    }),
  },
  anthropic: {
    field: 'messages',
    call: ({ role, content }: Anthropic.Message) =>
      content[0]?.type === 'tool_use' ? { role, content } : undefined,
    name: ({ content }: AnthropicCall) => content[0].name,
    input: ({ content }: AnthropicCall) => content[0].input,
    result: ({ content }: AnthropicCall, order) => ({
      role: 'user',
      content: [{ type: 'tool_result', tool_use_id: content[0].id, content: JSON.stringify(order) }],
    }),
  },
  gemini: {
    field: 'contents',
    call({ candidates }: GenerateContentResponse) {
      const { content } = candidates![0]!;
      return content?.parts?.[0]?.functionCall && content;
    },
    name: ({ parts }: Content) => parts?.[0]?.functionCall?.name,
    input: ({ parts }: Content) => parts?.[0]?.functionCall?.args,
    result: (_, output) => ({
      role: 'user',
      parts: [{ functionResponse: { name: orderTool.name, response: { output } } }],
    }),
  },
};
