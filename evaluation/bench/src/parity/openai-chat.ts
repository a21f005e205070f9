import OpenAI from 'openai';
import { createOpenAICompatibleProvider } from 'sluice-ai';
import * as input from './cases.js';
import type { Vendor } from './vendor.js';

type Params = Omit<OpenAI.ChatCompletionCreateParamsNonStreaming, 'model' | 'stream'>;

const { name, description, schema } = input.tool;
const tools: OpenAI.ChatCompletionTool[] = [
  { type: 'function', function: { name, description, parameters: schema } },
];
const user = { role: 'user', content: input.question } as const;

/** The one allowance: the SDK sends these back as `null`. We leave them out, which says the same. */
function withoutNulls(message: OpenAI.ChatCompletionMessage): OpenAI.ChatCompletionMessage {
  const isBlank = ([field, value]: [string, unknown]) =>
    value === null && ['refusal', 'parsed'].includes(field);
  return Object.fromEntries(Object.entries(message).filter((entry) => !isBlank(entry))) as typeof message;
}

export const openAIChat: Vendor = {
  protocol: 'openai-chat',
  requestType: 'ChatRequest',
  tuning: { ...input.sampling, stop: input.stop },
  provider: (options) =>
    createOpenAICompatibleProvider({ ...options, maxTokensField: 'max_completion_tokens' }),

  sdk(baseURL, stream) {
    const { completions } = new OpenAI({ apiKey: input.apiKey, baseURL, maxRetries: 0 }).chat;
    function send(params: Params): Promise<OpenAI.ChatCompletion> {
      const body = { model: input.model, max_completion_tokens: input.maxTokens, ...params };
      if (!stream) return completions.create(body);
      return completions.stream({ ...body, stream_options: { include_usage: true } }).finalChatCompletion();
    }

    return {
      text: () =>
        send({
          messages: [user],
          temperature: input.sampling.temperature,
          top_p: input.sampling.topP,
          stop: input.stop,
        }),
      system: () =>
        send({
          messages: [
            { role: 'system', content: input.system },
            { role: 'user', content: input.earlier.question },
            { role: 'assistant', content: input.earlier.answer },
            user,
          ],
        }),
      media() {
        const content: OpenAI.ChatCompletionContentPart[] = [
          { type: 'text', text: input.question },
          { type: 'image_url', image_url: { url: input.dataUrl('image') } },
          { type: 'file', file: { filename: 'document.pdf', file_data: input.dataUrl('pdf') } },
          { type: 'input_audio', input_audio: { data: input.base64('audio'), format: 'wav' } },
        ];
        return send({ messages: [{ role: 'user', content }] });
      },
      tools: () => send({ messages: [user], tools, tool_choice: { type: 'function', function: { name } } }),
      async 'second turn'() {
        const options = { tools, reasoning_effort: 'high' } as const;
        const { message } = (await send({ messages: [user], ...options })).choices[0]!;
        const results = message.tool_calls!.map(
          ({ id }) => ({ role: 'tool', tool_call_id: id, content: input.toolResult }) as const,
        );
        return send({ messages: [user, withoutNulls(message), ...results], ...options });
      },
    };
  },
};
