import {
  AiError,
  createAnthropicProvider,
  createGeminiProvider,
  createOpenAICompatibleProvider,
  createOpenAIResponsesProvider,
  createRegistry,
  type AiProviderError,
  type HttpProviderOptions,
  type Provider,
  type ProviderErrorReport,
} from 'sluice-ai';
import { createScriptedServer, type Protocol, type Script } from 'sluice-ai/testing';
import { onTestFinished, vi } from 'vitest';
import { SimulatedClock } from 'xstate';

export const API_KEY = 'sk-test-0123456789abcdef';
export const MODEL = 'test-model';

export type Options = HttpProviderOptions & { baseUrl: HttpProviderOptions['baseUrl'] };

export interface ProtocolRow {
  protocol: Protocol;
  create: (options: Options) => Provider;
  /** The header that carries `API_KEY`, and its value. */
  credential: [name: string, value: string];
}

/** The four protocols, for `describe.each(PROTOCOLS)('$protocol', (row) => …)`. */
export const PROTOCOLS: ProtocolRow[] = [
  {
    protocol: 'openai-chat',
    create: (options) => createOpenAICompatibleProvider(options),
    credential: ['authorization', `Bearer ${API_KEY}`],
  },
  {
    protocol: 'openai-responses',
    create: (options) => createOpenAIResponsesProvider(options),
    credential: ['authorization', `Bearer ${API_KEY}`],
  },
  {
    protocol: 'anthropic',
    create: (options) => createAnthropicProvider({ apiVersion: '2023-06-01', ...options }),
    credential: ['x-api-key', API_KEY],
  },
  {
    protocol: 'gemini',
    create: (options) => createGeminiProvider(options),
    credential: ['x-goog-api-key', API_KEY],
  },
];

export const OPENAI_CHAT = PROTOCOLS[0]!;

/** Each protocol over each way out of the process. */
export const ROUTES = PROTOCOLS.flatMap((row) => [
  { ...row, via: 'undici' },
  { ...row, via: 'fetch', create: (options: Options) => row.create({ fetch, ...options }) },
]);

/** A scripted server and a provider that calls it, on a simulated clock. All close when the test ends. */
export async function setUp(row: ProtocolRow, script: Script = [], options: Partial<Options> = {}) {
  const server = await createScriptedServer(script);
  const clock = new SimulatedClock();
  const registry = createRegistry({ clock });
  onTestFinished(async () => {
    await Promise.all([registry.close({ graceMs: 0 }), server.close()]);
  });

  const reports: ProviderErrorReport[] = [];
  /** Makes one more provider on the same server and registry. */
  const another = (overrides: Partial<Options> = {}) =>
    row.create({
      apiKey: API_KEY,
      baseUrl: server.baseUrl,
      model: MODEL,
      registry,
      onProviderError: (report) => reports.push(report),
      ...options,
      ...overrides,
    });
  return { server, clock, registry, reports, provider: another(), another };
}

export async function collect<T>(stream: AsyncIterable<T>): Promise<T[]> {
  const items: T[] = [];
  for await (const item of stream) items.push(item);
  return items;
}

export const textOf = async (stream: AsyncIterable<string>) => (await collect(stream)).join('');

/** The error of a call or a stream that must fail. */
export async function failureOf(work: Promise<unknown> | AsyncIterable<unknown>): Promise<AiProviderError> {
  try {
    await (Symbol.asyncIterator in work ? collect(work) : work);
  } catch (error) {
    if (error instanceof AiError) return error as AiProviderError;
    throw error;
  }
  throw new Error('It succeeded, and should have failed.');
}

/** Waits for something that a socket will bring about. */
export const until = (condition: () => boolean | Promise<boolean>) =>
  vi.waitUntil(condition, { interval: 2, timeout: 20_000 });
