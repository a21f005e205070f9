import OpenAI from 'openai';
import { toResponseInputItems } from 'openai/lib/responses/ResponseInputItems';
import { createOpenAIResponsesProvider } from 'sluice-ai';
import * as input from './cases.js';
import type { Vendor } from './vendor.js';

type Params = Omit<OpenAI.Responses.ResponseCreateParamsNonStreaming, 'stream'>;

const { name, description, schema } = input.tool;
const tools: OpenAI.Responses.Tool[] = [
  { type: 'function', name, description, parameters: schema, strict: false },
];
const user = { role: 'user', content: input.question } as const;

export const openAIResponses: Vendor = {
  protocol: 'openai-responses',
  requestType: 'ResponsesRequest',
  tuning: input.sampling,
  provider: createOpenAIResponsesProvider,

  sdk(baseURL, stream) {
    const { responses } = new OpenAI({ apiKey: input.apiKey, baseURL, maxRetries: 0 });
    function send(params: Params): Promise<OpenAI.Responses.Response> {
      const body = { model: input.model, max_output_tokens: input.maxTokens, store: false, ...params };
      return stream ? responses.stream(body).finalResponse() : responses.create(body);
    }

    return {
      text: () =>
        send({ input: [user], temperature: input.sampling.temperature, top_p: input.sampling.topP }),
      system: () =>
        send({
          input: [
            { role: 'system', content: input.system },
            { role: 'user', content: input.earlier.question },
            { type: 'message', role: 'assistant', content: input.earlier.answer },
            user,
          ],
        }),
      media: () =>
        send({
          input: [
            {
              role: 'user',
              content: [
                { type: 'input_text', text: input.question },
                { type: 'input_image', image_url: input.dataUrl('image'), detail: 'auto' },
                { type: 'input_file', filename: 'document.pdf', file_data: input.dataUrl('pdf') },
                { type: 'input_audio', audio_url: input.dataUrl('audio') },
              ],
            },
          ],
        }),
      tools: () => send({ input: [user], tools, tool_choice: { type: 'function', name } }),
      async 'second turn'() {
        const options = { tools, reasoning: { effort: 'high' } } as const;
        const { output } = await send({ input: [user], ...options });
        const results = output
          .filter((item) => item.type === 'function_call')
          .map(
            ({ call_id }) => ({ type: 'function_call_output', call_id, output: input.toolResult }) as const,
          );
        return send({ input: [user, ...toResponseInputItems(output), ...results], ...options });
      },
    };
  },
};
