import type { Provider } from '../../calls/provider.js';
import { TEXT_KINDS } from '../../model/capabilities.js';
import { createHttpProvider } from '../http/http-provider.js';
import type { HttpProviderOptions } from '../http/options.js';
import { apiKeyHeader, keyHeaders, type ApiKeyHeader } from '../openai/auth.js';
import { ResponsesDecoder } from './decode.js';
import { encodeResponses } from './encode.js';
import { PROTOCOL } from './protocol.js';

/** The options of `createOpenAIResponsesProvider`. */
export interface OpenAIResponsesOptions extends HttpProviderOptions {
  /** The header that carries `apiKey`: `api-key` on Azure's hosts, where an Entra token needs `authorization`. */
  readonly apiKeyHeader?: ApiKeyHeader | undefined;
}

/** Makes a provider for OpenAI's Responses API. The vendor stores nothing unless `providerOptions.store` asks. */
export const createOpenAIResponsesProvider = (options: OpenAIResponsesOptions): Provider =>
  createHttpProvider(
    {
      factory: 'createOpenAIResponsesProvider',
      defaultBaseUrl: 'https://api.openai.com/v1',
      required: {},
      optional: { apiKeyHeader },
      codec: (checked) => ({
        protocol: PROTOCOL,
        capabilities: {
          usage: true,
          tools: true,
          jsonOutput: true,
          inputs: [...TEXT_KINDS, 'image', 'pdf', 'audio'],
          singleAttempt: true,
        },
        // A background response would go on running, and billing, after its call had ended.
        reservedFields: ['model', 'input', 'stream', 'max_output_tokens', 'background'],
        headers: (apiKey) => keyHeaders(apiKey, checked.baseUrl, checked.apiKeyHeader),
        path: () => '/responses',
        encode: (request, inline) => encodeResponses(checked, request, inline),
        decoder: (reply) => new ResponsesDecoder(reply),
      }),
    },
    options,
  );
