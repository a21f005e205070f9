import type { ChatOptions } from './options.js';
import { coreOf, type Provider } from './provider.js';

/** The text methods of a provider, which it borrows. */
export interface AiClient extends Pick<Provider, 'chat' | 'stream'> {
  complete(prompt: string, options?: ChatOptions): Promise<string>;
  streamComplete(prompt: string, options?: ChatOptions): AsyncIterableIterator<string>;
}

/** Makes a view of a provider for code that needs only text, and should not be able to close it. */
export function createAiClient(provider: Provider): AiClient {
  coreOf(provider, 'createAiClient');
  const chat: AiClient['chat'] = (messages, options) => provider.chat(messages, options);
  const stream: AiClient['stream'] = (messages, options) => provider.stream(messages, options);
  return { chat, stream, complete: chat, streamComplete: stream };
}
