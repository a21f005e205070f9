import { createOpenAICompatibleProvider } from '../../providers/openai-chat/index.js';
import { Playback } from '../playback.js';
import type { Script } from '../script.js';
import { createScriptedServer } from '../scripted-server.js';
import type { Outside } from './outside.js';

/** The model vendor that the kit plays. */
export interface FakeVendor {
  /** A scripted server on loopback, which speaks all four protocols. */
  readonly baseUrl: string;
  /** One request and its text, for the stub of a client that speaks none of them. */
  stream(options?: { readonly signal?: AbortSignal | undefined }): AsyncIterableIterator<string>;
}

export async function openVendor(
  outside: Outside,
  script: Script,
): Promise<FakeVendor & { close(): Promise<void> }> {
  const playback = new Playback(script);
  const server = await createScriptedServer(async (request) => {
    const call = outside.receive('request', 'model');
    call.streams = request.stream;
    void request.closed.then(() => call.end('dropped'));
    void call.ended().then(() => request.resume());
    const reply = await playback.answer(request);
    await call.begun();
    return call.state === 'broken' ? { cut: 'before-headers' } : { ...reply, stall: { afterDeltas: 1 } };
  });
  const { baseUrl } = server;
  const client = createOpenAICompatibleProvider({ baseUrl, model: 'scripted' });

  return {
    baseUrl,
    stream: ({ signal } = {}) => client.stream('Hello', { signal }),
    close: () => server.close().then(() => client.close()),
  };
}
