import { Bookkeeper } from '../budget/bookkeeper.js';
import { budget, type Budget } from '../budget/budget.js';
import { providerCore, type Provider } from '../calls/provider.js';
import { qualification, requireSingleAttempt, type Qualification } from '../calls/qualification.js';
import { commonRegistry, registryOwner, type Registry } from '../calls/registry.js';
import type { Messages } from '../model/messages.js';
import type { ChatOptions, OutputOption } from '../calls/options.js';
import { messageReader } from '../model/read-messages.js';
import { Channel, failedChannel } from '../runtime/channel.js';
import { duration, field, integer, oneOf, readOptions, shape } from '../runtime/check.js';
import { AiError, toAiError } from '../runtime/errors.js';
import { JSON_LIMITS, MAX_JSON_DEPTH } from '../runtime/json.js';
import { Owner, type Closeable } from '../runtime/owner.js';
import { Pool } from '../runtime/pool.js';
import { stopError } from '../runtime/task.js';
import type { DeepPartial, Infer, Schema } from '../schema/schema.js';
import { StructuredResponseError } from './error.js';
import { Generation, type ClientSettings } from './generation.js';
import type { StructuredLedger } from './ledger.js';

/** The options of `createStructuredClient`. docs/limits.md has the defaults. */
export interface StructuredClientOptions {
  /** Borrowed: closing the client does not close it. */
  readonly provider: Provider;
  readonly registry?: Registry | undefined;
  /** More than 1 lets malformed or invalid output be asked for again. */
  readonly maxAttempts?: number | undefined;
  /** The deadline of a call, from admission to validation. */
  readonly timeoutMs?: number | undefined;
  /** The bound on the output of all a call's attempts together. */
  readonly maxOutputBytes?: number | undefined;
  readonly maxJsonDepth?: number | undefined;
  /** The budget of each call. */
  readonly budget?: Budget | undefined;
  /** Lets a provider with no native JSON output be asked in words. The answer is validated all the same. */
  readonly fallback?: 'text-json' | undefined;
  readonly qualifiedProvider?: Qualification | undefined;
  /** A limit on attempts at once, their validation included. Unless set, only the provider's applies. */
  readonly maxConcurrent?: number | undefined;
  readonly maxQueued?: number | undefined;
}

/** The options of one generation. Its `budget` sets fields over the client's. */
export type GenerateOptions = Pick<
  ChatOptions,
  | 'signal'
  | 'timeoutMs'
  | 'budget'
  | 'temperature'
  | 'topP'
  | 'maxTokens'
  | 'reasoningEffort'
  | 'providerOptions'
  | 'requestId'
>;

/** A validated value, and what it cost. */
export interface Generated<Data> {
  readonly data: Data;
  readonly ledger: StructuredLedger;
}

/** Snapshots of an attempt, each a prefix of the next and never changed, then the validated value. */
export type StructuredEvent<Data> =
  | { readonly type: 'partial_output'; readonly value: DeepPartial<Data>; readonly attempt: number }
  | ({ readonly type: 'final_result' } & Generated<Data>);

/** Gives a typed value or a `StructuredResponseError`, and a ledger either way. */
export interface StructuredClient extends Closeable {
  generate<S extends Schema>(
    messages: Messages,
    output: OutputOption<S>,
    options?: GenerateOptions,
  ): Promise<Generated<Infer<S>>>;
  /** Nothing is sent until it is iterated. */
  stream<S extends Schema>(
    messages: Messages,
    output: OutputOption<S>,
    options?: GenerateOptions,
  ): AsyncIterableIterator<StructuredEvent<Infer<S>>>;
}

const clientOptions = shape(
  { provider: providerCore },
  {
    registry: registryOwner,
    maxAttempts: integer(1, 4),
    timeoutMs: duration(),
    maxOutputBytes: integer(1),
    maxJsonDepth: integer(1, MAX_JSON_DEPTH),
    budget,
    fallback: oneOf('text-json'),
    qualifiedProvider: qualification,
    maxConcurrent: integer(1),
    maxQueued: integer(0),
  },
);

function settingsOf(value: unknown): ClientSettings {
  const options = clientOptions(value);
  const {
    provider,
    maxAttempts = 1,
    timeoutMs = 300_000,
    maxOutputBytes = 4 * 2 ** 20,
    maxConcurrent,
    maxQueued = 0,
  } = options;
  const registries = [...(options.registry ? [options.registry] : []), provider.owner.registry];
  const registry = field('provider', () => commonRegistry(registries));
  const native = provider.capabilities.jsonOutput === true;
  requireSingleAttempt(provider, options.qualifiedProvider);
  if (!native && !options.fallback) {
    throw new AiError(
      'unsupported',
      `${provider.name} does not declare jsonOutput. To ask for JSON in words, set fallback: 'text-json'.`,
    );
  }
  return {
    provider,
    owner: new Owner({ name: 'structured', parent: registry }),
    pool:
      maxConcurrent === undefined
        ? undefined
        : new Pool(registry, 'limit', 'structured', maxConcurrent, maxQueued),
    native,
    maxAttempts,
    timeoutMs,
    maxOutputBytes,
    maxJsonDepth: options.maxJsonDepth ?? JSON_LIMITS.maxJsonDepth,
    maxJsonNodes: JSON_LIMITS.maxJsonNodes,
    budget: { maxTotalTokens: 1_000_000, ...options.budget },
    readMessages: messageReader(provider.capabilities, provider.limits),
  };
}

function streamOf(generation: Generation): Channel<StructuredEvent<unknown>> {
  const channel: Channel<StructuredEvent<unknown>> = new Channel({
    start() {
      generation
        .run((value, attempt) => channel.pushLatest({ type: 'partial_output', value, attempt }))
        .then(
          (generated) => channel.finish({ type: 'final_result', ...generated }),
          (error: unknown) => channel.end(error),
        );
    },
    cancel: () => generation.cancel(),
    interruption: () => (generation.signal?.aborted ? generation.failure(stopError('cancelled')) : undefined),
  });
  return channel;
}

/** Makes a client that asks a provider for JSON, and validates it here whatever the provider claims. */
export function createStructuredClient(options: StructuredClientOptions): StructuredClient {
  const settings = readOptions(settingsOf, options, 'createStructuredClient');
  const refusal = (thrown: unknown): StructuredResponseError =>
    new StructuredResponseError(toAiError(thrown), {
      ...new Bookkeeper(settings.budget).ledger,
      attempts: 0,
      outputBytes: 0,
    });

  return {
    generate(messages: unknown, output: unknown, options?: unknown) {
      try {
        return new Generation(settings, { messages, output, options }, false).run();
      } catch (thrown) {
        return Promise.reject(refusal(thrown));
      }
    },
    stream(messages: unknown, output: unknown, options?: unknown) {
      try {
        return streamOf(new Generation(settings, { messages, output, options }, true));
      } catch (thrown) {
        return failedChannel(refusal(thrown));
      }
    },
    ...settings.owner.closeable(),
  } as StructuredClient;
}
