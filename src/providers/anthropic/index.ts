import type { Provider } from '../../calls/provider.js';
import { oneOf } from '../../runtime/check.js';
import { createHttpProvider } from '../http/http-provider.js';
import type { HttpProviderOptions } from '../http/options.js';
import { AnthropicDecoder } from './decode.js';
import { encodeRequest, type ApiVersion } from './encode.js';

/** The options of `createAnthropicProvider`. */
export interface AnthropicOptions extends HttpProviderOptions {
  /** Sent as `anthropic-version`. `2026-10-21` has no `temperature` or `topP`, so a call that sets one is refused. */
  readonly apiVersion: ApiVersion;
}

const knownVersion = oneOf<ApiVersion>('2023-06-01', '2026-10-21');

/** The header that the official SDK uses under each version. */
const keyHeader = (apiVersion: ApiVersion, apiKey: string): Record<string, string> =>
  apiVersion === '2023-06-01' ? { 'x-api-key': apiKey } : { authorization: `Bearer ${apiKey}` };

/** Makes a provider for Anthropic's Messages API, or for a server that speaks it. */
export const createAnthropicProvider = (options: AnthropicOptions): Provider =>
  createHttpProvider(
    {
      factory: 'createAnthropicProvider',
      defaultBaseUrl: 'https://api.anthropic.com/v1',
      required: { apiVersion: knownVersion },
      optional: {},
      codec: ({ model, apiVersion }) => ({
        protocol: 'anthropic',
        capabilities: {
          usage: true,
          tools: true,
          jsonOutput: true,
          singleAttempt: true,
          inputs: ['text', 'file', 'json', 'image', 'pdf'],
        },
        reservedFields: ['model', 'messages', 'system', 'stream', 'max_tokens'],
        headers: (apiKey) => ({
          'anthropic-version': apiVersion,
          ...(apiKey && keyHeader(apiVersion, apiKey)),
        }),
        path: () => '/messages',
        encode: (request, inline) => encodeRequest(model, apiVersion, request, inline),
        decoder: (reply) => new AnthropicDecoder(reply),
      }),
    },
    options,
  );
