import { fork } from 'node:child_process';
import { once } from 'node:events';
import {
  createAnthropicProvider,
  createGeminiProvider,
  createOpenAICompatibleProvider,
  createOpenAIResponsesProvider,
  type Provider,
  type ProviderOptions,
} from 'sluice-ai';
import { PROTOCOLS } from './plan.js';
import type { Command, Tally } from './server.js';

/** The server's process, as the soak sees it. */
export interface Vendor {
  /** One provider for each protocol. The server counts the slots of each `owner` apart. */
  providers(owner: string, options: ProviderOptions): Provider[];
  ask(command: Command): Promise<Tally>;
}

/** Starts the server, which exits when this process does. */
export async function startVendor(): Promise<Vendor> {
  const child = fork(new URL('server.ts', import.meta.url), { serialization: 'advanced' });
  child.once('exit', () => {
    throw new Error('The server has died.');
  });
  const [port] = (await once(child, 'message')) as [number];
  return {
    providers: (owner, limits) =>
      PROTOCOLS.map((protocol) => {
        const options = {
          ...limits,
          model: 'soak',
          baseUrl: `http://127.0.0.1:${port}/${owner}/${protocol}`,
        };
        if (protocol === 'openai-chat') return createOpenAICompatibleProvider(options);
        if (protocol === 'openai-responses') return createOpenAIResponsesProvider(options);
        if (protocol === 'gemini') return createGeminiProvider(options);
        return createAnthropicProvider({ ...options, apiVersion: '2023-06-01' });
      }),
    async ask(command) {
      child.send(command);
      return ((await once(child, 'message')) as [Tally])[0];
    },
  };
}
