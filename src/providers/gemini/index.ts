import type { Provider } from '../../calls/provider.js';
import { INPUT_KINDS } from '../../model/capabilities.js';
import { createHttpProvider } from '../http/http-provider.js';
import type { HttpProviderOptions } from '../http/options.js';
import { GeminiDecoder } from './decode.js';
import { encodeRequest } from './encode.js';

const RESERVED_FIELDS = [
  'model',
  'contents',
  'stream',
  'systemInstruction',
  'generationConfig.maxOutputTokens',
  'generationConfig.candidateCount',
];

/** Google's pages show the endpoint cut at several places. Any other name after `/models` may be a gateway's root. */
const endpointIn = (basePath: string, resource: string): string | undefined =>
  basePath.endsWith(resource) ? resource : /\/models(\/[^/]+:\w+)?$/.exec(basePath)?.[0];

/** Makes a provider for Gemini's `generateContent`. `model` may be led by `models/`, as Google lists it. */
export const createGeminiProvider = (options: HttpProviderOptions): Provider =>
  createHttpProvider(
    {
      factory: 'createGeminiProvider',
      defaultBaseUrl: 'https://generativelanguage.googleapis.com/v1beta',
      required: {},
      optional: {},
      codec(checked) {
        const model = checked.model.replace(/^models\//, '');
        const resource = `/models/${encodeURIComponent(model)}`;

        return {
          protocol: 'gemini',
          capabilities: {
            usage: true,
            tools: true,
            jsonOutput: true,
            singleAttempt: true,
            inputs: INPUT_KINDS,
          },
          reservedFields: RESERVED_FIELDS,
          headers: (apiKey) => (apiKey ? { 'x-goog-api-key': apiKey } : {}),
          path: (stream) => `${resource}:${stream ? 'streamGenerateContent?alt=sse' : 'generateContent'}`,
          endpointIn: (basePath) => endpointIn(basePath, resource),
          encode: (request, inline) => encodeRequest(model, request, inline),
          decoder: (reply) => new GeminiDecoder(reply),
        };
      },
    },
    options,
  );
