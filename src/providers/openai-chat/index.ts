import type { Provider } from '../../calls/provider.js';
import { TEXT_KINDS } from '../../model/capabilities.js';
import { boolean, oneOf } from '../../runtime/check.js';
import { createHttpProvider } from '../http/http-provider.js';
import type { HttpProviderOptions } from '../http/options.js';
import { apiKeyHeader, keyHeaders, type ApiKeyHeader } from '../openai/auth.js';
import { ChatDecoder } from './decode.js';
import { encodeChat } from './encode.js';
import { PROTOCOL } from './protocol.js';
import { quirksOf, type CallIdFormat, type ReasoningEcho } from './quirks.js';

/**
 * The options of `createOpenAICompatibleProvider`. Those after `baseUrl` follow from its host name, and are
 * for a gateway that hides the vendor behind it.
 */
export interface OpenAICompatibleOptions extends HttpProviderOptions {
  /** Required: with a default, an unset variable would send another vendor's key to OpenAI. */
  readonly baseUrl: string | URL | undefined;
  /** The field that carries `maxTokens`. */
  readonly maxTokensField?: 'max_tokens' | 'max_completion_tokens' | undefined;
  /** Whether a stream asks for its usage with `stream_options`, which some servers refuse. */
  readonly streamOptions?: boolean | undefined;
  /** The field in which earlier reasoning goes back. */
  readonly reasoningEcho?: ReasoningEcho | undefined;
  /** Whose rule the ids of tool calls must meet. An id that does not is replaced by a hash of it. */
  readonly callIdFormat?: CallIdFormat | undefined;
  /** The header that carries `apiKey`. An Entra token for Azure needs `authorization`. */
  readonly apiKeyHeader?: ApiKeyHeader | undefined;
}

const OVERRIDES = {
  maxTokensField: oneOf('max_tokens', 'max_completion_tokens'),
  streamOptions: boolean,
  reasoningEcho: oneOf('as_received', 'none', 'reasoning_content', 'reasoning_details', 'content'),
  callIdFormat: oneOf('any', 'openai', 'mistral'),
  apiKeyHeader,
};

/** Makes a provider for any server that speaks OpenAI's Chat Completions. */
export const createOpenAICompatibleProvider = (options: OpenAICompatibleOptions): Provider =>
  createHttpProvider(
    {
      factory: 'createOpenAICompatibleProvider',
      required: {},
      optional: OVERRIDES,
      codec(checked) {
        const { model, baseUrl, providerOptions } = checked;
        const quirks = quirksOf(baseUrl, checked);
        const settings = { model, quirks, providerOptions };
        return {
          protocol: PROTOCOL,
          capabilities: {
            usage: true,
            tools: true,
            jsonOutput: quirks.jsonSchema,
            inputs: [...TEXT_KINDS, 'image', ...(quirks.pdf ? (['pdf'] as const) : []), 'audio'],
            singleAttempt: true,
          },
          // `n_predict` is llama.cpp's own name for the cap, and outranks the others there.
          reservedFields: [
            'model',
            'messages',
            'stream',
            'max_tokens',
            'max_completion_tokens',
            'n_predict',
            'n',
          ],
          headers: (apiKey) => keyHeaders(apiKey, baseUrl, checked.apiKeyHeader),
          path: () => '/chat/completions',
          encode: (request, inline) => encodeChat(settings, request, inline),
          decoder: (reply) => new ChatDecoder(reply),
        };
      },
    },
    options,
  );
