import { AsyncResource } from 'node:async_hooks';
import type { Effect } from '../../machines/index.js';
import { Bookkeeper } from '../budget/bookkeeper.js';
import { effectOf } from '../budget/ledger.js';
import { gaveNoReason, uncleanStop } from '../model/finish.js';
import type { ChatResult, PartEvent } from '../model/reply.js';
import type { CheckedOptions, OutputOption } from './options.js';
import type { ModelRequest, OutputFormat, RequestMessage } from '../model/request.js';
import { read } from '../runtime/check.js';
import { amend, combineEffects, toAiError, type AiError, type AiErrorFacts } from '../runtime/errors.js';
import type { RootTask } from '../runtime/root-task.js';
import { jsonSchemaOf } from '../schema/schema.js';
import { wrapRoot } from '../schema/wrap-root.js';
import type { ProviderCore, Scope, Sink } from './dispatch.js';
import { requireSingleAttempt } from './qualification.js';
import { openScope } from './root-call.js';

/** Ajv takes longer to load than all the rest, so only a call with `output` waits for it. */
let validation: Promise<typeof import('./validated-call.js')> | undefined;

function streamFormat({ schema, name = 'output' }: OutputOption): OutputFormat {
  const requested = read(
    (given) => wrapRoot(jsonSchemaOf(given)).schema,
    schema,
    'options.output.schema',
    'invalid_request',
  );
  return { type: 'json_schema', name, schema: requested };
}

/** A checked call to a provider, with its caller's async context. Subclasses deliver the outcome. */
export abstract class Submission implements Sink {
  protected readonly request: ModelRequest;
  protected readonly signal: AbortSignal | undefined;
  readonly #core: ProviderCore;
  readonly #timeoutMs: number;
  readonly #context = new AsyncResource('SluiceCall');
  /** Whether the output cap that is sent is the caller's own. */
  readonly #acceptsCut: boolean;
  readonly #book: Bookkeeper | undefined;
  /** What a buffered reply is validated against. */
  readonly #output: CheckedOptions['output'];
  #root: RootTask | undefined;

  constructor(core: ProviderCore, messages: RequestMessage[], options: CheckedOptions, stream: boolean) {
    const { signal, timeoutMs = Infinity, budget, output, ...settings } = options;
    this.#acceptsCut = settings.maxTokens !== undefined;
    if (budget) {
      requireSingleAttempt(core);
      this.#book = new Bookkeeper(budget);
      const cap = this.#book.outputCap(settings.maxTokens);
      this.#acceptsCut &&= cap === settings.maxTokens;
      settings.maxTokens = cap;
    }
    this.request = {
      messages,
      stream,
      ...settings,
      ...(output && stream && { format: streamFormat(output) }),
    };
    this.#output = stream ? undefined : output;
    this.signal = signal;
    this.#core = core;
    this.#timeoutMs = Math.min(timeoutMs, core.timeoutMs);
  }

  /** Throws if the call is refused outright. */
  start(): void {
    let scope: Scope;
    try {
      scope = openScope(this.#core.owner, this.signal, this.#timeoutMs, this.#context, this.#book);
    } catch (thrown) {
      throw amend(toAiError(thrown), this.facts('none'));
    }
    this.#root = scope.root;
    const output = this.#output;
    if (!output) return this.#core.dispatch(this.request, scope, this);
    (validation ??= import('./validated-call.js'))
      .then(({ validatedCall }) => validatedCall(this.#core, this.request, output, scope))
      .then(
        (result) => this.succeed(result),
        (thrown: unknown) => this.fail(toAiError(thrown)),
      );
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
    this.onResult(this.#book ? Object.assign(result, { ledger: this.#book.ledger }) : result);
  }

  fail(error: AiError): void {
    this.#root!.reported();
    this.onError(amend(error, this.facts(error.effect)));
  }

  /** What an error of this call should say of it. */
  protected facts(last: Effect): AiErrorFacts {
    const effect = combineEffects(this.#root?.effect ?? 'none', last);
    const attempts = this.#root?.dispatches ?? 0;
    const ledger = this.#book?.ledger;
    return ledger ? { effect: effectOf(ledger, effect), attempts, ledger } : { effect, attempts };
  }

  /** Bare text cannot show that it is incomplete, so a reply that is gets an error in its place. */
  protected incompleteText(result: ChatResult): AiError | undefined {
    const accepted = result.finishReason === 'length' ? this.#acceptsCut : gaveNoReason(result);
    const error = accepted ? undefined : uncleanStop(result);
    return error && amend(error, this.facts('known'));
  }

  protected abstract onResult(result: ChatResult): void;
  protected abstract onError(error: AiError): void;
}
