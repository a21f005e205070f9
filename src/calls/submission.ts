import { AsyncResource } from 'node:async_hooks';
import type { ChatResult, PartEvent } from '../model/reply.js';
import type { CheckedOptions } from '../model/options.js';
import type { ModelRequest, RequestMessage } from '../model/request.js';

import { AiError } from '../runtime/errors.js';
import type { RootTask } from '../runtime/root-task.js';
import type { ProviderCore, Sink } from './dispatch.js';
import { openScope } from './root-call.js';

/** Bare text cannot show that it is incomplete, so a reply that is gets an error in its place. */
export function incompleteText(
  { finishReason }: ChatResult,
  request: ModelRequest,
  attempts: number,
): AiError | undefined {
  const facts = { effect: 'known', attempts } as const;
  if (finishReason === 'blocked') {
    return new AiError(
      'blocked',
      'The provider refused or filtered the answer. chatResult shows what it gave.',
      facts,
    );
  }
  if (finishReason !== 'length' || request.maxTokens !== undefined) return undefined;
  const advice = 'Set maxTokens to raise the cap or to accept the cut, or use chatResult.';
  return new AiError('truncated', `The answer was cut off at the provider's token limit. ${advice}`, facts);
}

/** A checked call to a provider, with its caller's async context. Subclasses deliver the outcome. */
export abstract class Submission implements Sink {
  protected readonly request: ModelRequest;
  protected readonly signal: AbortSignal | undefined;
  readonly #core: ProviderCore;
  readonly #timeoutMs: number;
  readonly #context = new AsyncResource('SluiceCall');
  #root: RootTask | undefined;

  constructor(core: ProviderCore, messages: RequestMessage[], options: CheckedOptions, stream: boolean) {
    const { signal, timeoutMs = Infinity, ...settings } = options;
    this.request = { messages, stream, ...settings };
    this.signal = signal;
    this.#core = core;
    this.#timeoutMs = Math.min(timeoutMs, core.timeoutMs);
  }

  /** Throws if the call is refused outright. */
  start(): void {
    const scope = openScope(this.#core.owner, this.signal, this.#timeoutMs, this.#context);
    this.#root = scope.root;
    this.#core.dispatch(this.request, scope, this);
  }

  cancel(): void {
    this.#root?.cancel();
  }

  event(_event: PartEvent): boolean {
    return true;
  }

  whenReady(_resume: () => void): void {}

  succeed(result: ChatResult): void {
    this.#root!.reported();
    this.onResult(result);
  }

  fail(error: AiError): void {
    this.#root!.reported();
    this.onError(error);
  }

  protected get attempts(): number {
    return this.#root?.dispatches ?? 0;
  }

  protected abstract onResult(result: ChatResult): void;
  protected abstract onError(error: AiError): void;
}
