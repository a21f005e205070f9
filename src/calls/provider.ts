import type { Capabilities } from '../model/capabilities.js';
import type { Messages } from '../model/messages.js';
import { readChatOptions, type ChatOptions, type OutputOption } from './options.js';
import { messageReader } from '../model/read-messages.js';
import type { ChatResult, StreamEvent } from '../model/reply.js';
import { failedChannel } from '../runtime/channel.js';
import { Invalid, isRecord, read, type Check } from '../runtime/check.js';
import type { Closeable } from '../runtime/owner.js';
import type { PoolStatus } from '../runtime/pool.js';
import type { Infer, Schema } from '../schema/schema.js';
import { BufferedResult, BufferedText, StreamedEvents, StreamedText } from './deliveries.js';
import type { ProviderCore } from './dispatch.js';

/** A model to call. Every provider and every policy has this one shape. */
export interface Provider extends Closeable {
  readonly name: string;
  readonly capabilities: Capabilities;
  /** The answer's text. It fails if the reply was blocked, or cut off when no `maxTokens` was given. */
  chat(messages: Messages, options?: ChatOptions): Promise<string>;
  /** The answer's text as it comes, failing as `chat` does. Nothing is sent until it is iterated. */
  stream(messages: Messages, options?: ChatOptions): AsyncIterableIterator<string>;
  /** With `output`, `data` is the validated answer. It is absent only from a turn that asks for tools. */
  chatResult<S extends Schema>(
    messages: Messages,
    options: ChatOptions & { readonly output: OutputOption<S> },
  ): Promise<ChatResult & { readonly data?: Infer<S> }>;
  /** The whole reply. */
  chatResult(messages: Messages, options?: ChatOptions): Promise<ChatResult>;
  /** The reply's parts and usage as they come, then `finish`. Nothing is sent until it is iterated. */
  streamEvents(messages: Messages, options?: ChatOptions): AsyncIterableIterator<StreamEvent>;
  status(): PoolStatus;
}

const CORE = Symbol('sluice.core');

export const providerCore: Check<ProviderCore> = (value) => {
  const core = isRecord(value) ? (value as { [CORE]?: () => ProviderCore })[CORE] : undefined;
  if (!core) throw new Invalid('must be a provider. Make one of your own transport with defineProvider');
  return core();
};

/** The core behind the provider that was passed to the function called `name`. */
export const coreOf = (provider: unknown, name: string): ProviderCore =>
  read(providerCore, provider, `${name}: provider`, 'invalid_options');

/** Derives the public methods from a core's `dispatch`. */
export function createProvider(core: ProviderCore): Provider {
  const { name, capabilities, limits, status, owner } = core;
  const readMessages = messageReader(capabilities, limits);

  const buffered =
    <T>(Delivery: new (...args: ConstructorParameters<typeof BufferedText>) => { run(): Promise<T> }) =>
    (messages: Messages, options?: ChatOptions): Promise<T> => {
      try {
        return new Delivery(
          core,
          readMessages(messages),
          readChatOptions(options, capabilities),
          false,
        ).run();
      } catch (error) {
        return Promise.reject(error);
      }
    };

  const streamed =
    <T>(
      Delivery: new (...args: ConstructorParameters<typeof StreamedText>) => {
        channel: AsyncIterableIterator<T>;
      },
    ) =>
    (messages: Messages, options?: ChatOptions): AsyncIterableIterator<T> => {
      try {
        return new Delivery(core, readMessages(messages), readChatOptions(options, capabilities), true)
          .channel;
      } catch (error) {
        return failedChannel(error);
      }
    };

  const provider: Provider = {
    name,
    capabilities,
    chat: buffered(BufferedText),
    stream: streamed(StreamedText),
    chatResult: buffered(BufferedResult),
    streamEvents: streamed(StreamedEvents),
    status,
    ...owner.closeable(),
  };
  return Object.assign(provider, { [CORE]: () => core });
}
