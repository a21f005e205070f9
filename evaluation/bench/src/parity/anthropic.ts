import Anthropic from '@anthropic-ai/sdk';
import { createAnthropicProvider } from 'sluice-ai';
import * as input from './cases.js';
import type { Vendor } from './vendor.js';

type Params = Omit<Anthropic.MessageCreateParamsNonStreaming, 'model' | 'max_tokens' | 'stream'>;

const { name, description, schema } = input.tool;
const tools: Anthropic.Tool[] = [{ name, description, input_schema: schema }];
const user = { role: 'user', content: input.question } as const;

export const anthropic: Vendor = {
  protocol: 'anthropic',
  requestType: 'AnthropicRequest',
  // The SDK speaks only this version, which has no sampling options.
  tuning: { stop: input.stop },
  provider: (options) => createAnthropicProvider({ ...options, apiVersion: '2026-10-21' }),

  sdk(baseUrl, stream) {
    const { messages } = new Anthropic({
      apiKey: input.apiKey,
      baseURL: new URL(baseUrl).origin,
      maxRetries: 0,
    });
    function send(params: Params): Promise<Anthropic.Message> {
      const body = { model: input.model, max_tokens: input.maxTokens, ...params };
      return stream ? messages.stream(body).finalMessage() : messages.create(body);
    }

    return {
      text: () => send({ messages: [user], stop_sequences: input.stop }),
      system: () =>
        send({
          system: input.system,
          messages: [
            { role: 'user', content: input.earlier.question },
            { role: 'assistant', content: input.earlier.answer },
            user,
          ],
        }),
      media() {
        const content: Anthropic.ContentBlockParam[] = [
          { type: 'text', text: input.question },
          { type: 'image', source: { type: 'base64', media_type: 'image/png', data: input.base64('image') } },
          {
            type: 'document',
            source: { type: 'base64', media_type: 'application/pdf', data: input.base64('pdf') },
          },
        ];
        return send({ messages: [{ role: 'user', content }] });
      },
      tools: () => send({ messages: [user], tools, tool_choice: { type: 'tool', name } }),
      async 'second turn'() {
        const options = { tools, thinking: { type: 'adaptive' }, output_config: { effort: 'high' } } as const;
        const { role, content } = await send({ messages: [user], ...options });
        const results = content
          .filter((block) => block.type === 'tool_use')
          .map(({ id }) => ({ type: 'tool_result', tool_use_id: id, content: input.toolResult }) as const);
        return send({ messages: [user, { role, content }, { role: 'user', content: results }], ...options });
      },
    };
  },
};
