import type { Provider } from '../../calls/provider.js';
import { oneOf } from '../../runtime/check.js';
import { createHttpProvider } from '../http/http-provider.js';
import type { HttpProviderOptions } from '../http/options.js';
import { ChatDecoder } from './decode.js';

/** The options of `createOpenAICompatibleProvider`. */
export interface OpenAICompatibleOptions extends HttpProviderOptions {
  /** Required: with a default, an unset variable would send another vendor's key to OpenAI. */
  readonly baseUrl: string | URL | undefined;
  /** The field that carries `maxTokens`, where the server's host name does not show which it takes. */
  readonly maxTokensField?: 'max_tokens' | 'max_completion_tokens' | undefined;
}

/** Makes a provider for any server that speaks OpenAI's Chat Completions. */
export const createOpenAICompatibleProvider = (options: OpenAICompatibleOptions): Provider =>
  createHttpProvider(
    {
      factory: 'createOpenAICompatibleProvider',
      required: {},
      optional: { maxTokensField: oneOf('max_tokens', 'max_completion_tokens') },
      codec({ model, baseUrl, maxTokensField }) {
        const newerCap = /(^|\.)(openai\.com|openai\.azure\.com|groq\.com)$/.test(baseUrl.hostname);
        const cap = maxTokensField ?? (newerCap ? 'max_completion_tokens' : 'max_tokens');
        return {
          protocol: 'openai-chat',
          capabilities: { usage: true, singleAttempt: true },
          reservedFields: ['model', 'messages', 'stream', 'max_tokens', 'max_completion_tokens', 'n'],
          headers: (apiKey) => (apiKey ? { authorization: `Bearer ${apiKey}` } : {}),
          path: () => '/chat/completions',
          encode: ({ messages, stream, temperature, topP, maxTokens }) => ({
            model,
            messages,
            temperature,
            top_p: topP,
            [cap as string]: maxTokens,
            ...(stream && { stream, stream_options: { include_usage: true } }),
          }),
          decoder: (reply) => new ChatDecoder(reply),
        };
      },
    },
    options,
  );
