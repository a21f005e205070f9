import { AsyncResource } from 'node:async_hooks';
import { Bookkeeper } from '../budget/bookkeeper.js';
import { budget, type Budget } from '../budget/budget.js';
import { runAttempt, type AttemptPlan } from '../calls/attempt-task.js';
import type { ProviderCore } from '../calls/dispatch.js';
import { OutputMeter } from '../calls/output-meter.js';
import { PartialFeed } from '../calls/partial-feed.js';
import { openScope } from '../calls/root-call.js';
import { requireCleanStop } from '../model/finish.js';
import { schemaInstruction, withInstruction } from '../model/instructions.js';
import { CHAT_OPTIONS, outputName } from '../calls/options.js';
import type { ModelRequest, RequestMessage } from '../model/request.js';
import { read, shape } from '../runtime/check.js';
import { AiError, toAiError } from '../runtime/errors.js';
import type { Json, JsonLimits } from '../runtime/json.js';
import type { Owner } from '../runtime/owner.js';
import type { Pool } from '../runtime/pool.js';
import type { RootTask } from '../runtime/root-task.js';
import { compileSchema } from '../schema/compile.js';
import { OutputReader } from '../schema/output-reader.js';
import { StructuredResponseError } from './error.js';
import type { StructuredLedger } from './ledger.js';

/** What all the generations of one client share. */
export interface ClientSettings extends JsonLimits {
  readonly provider: ProviderCore;
  readonly owner: Owner;
  readonly pool: Pool | undefined;
  readonly native: boolean;
  readonly maxAttempts: number;
  readonly timeoutMs: number;
  readonly maxOutputBytes: number;
  readonly budget: Budget;
  readonly readMessages: (messages: unknown) => RequestMessage[];
}

const { signal, timeoutMs, temperature, topP, maxTokens, reasoningEffort, providerOptions, requestId } =
  CHAT_OPTIONS;
const callOptions = shape(
  {},
  { signal, timeoutMs, budget, temperature, topP, maxTokens, reasoningEffort, providerOptions, requestId },
);
const outputSpec = shape({ schema: compileSchema }, { name: outputName });

/** Fixed, because invalid output may hold text that was written to steer the next attempt. */
const REPAIR: RequestMessage = {
  role: 'user',
  content:
    'An earlier answer to this request was not JSON that satisfies the required schema. Answer again, with only such JSON.',
};

const withRepair = (request: ModelRequest): ModelRequest => ({
  ...request,
  messages: [...request.messages, REPAIR],
});

const usesTools = ({ content }: RequestMessage): boolean =>
  typeof content !== 'string' && content.some((part) => part.type === 'tool_call');

/** One call of a structured client: its attempts, in turn, under one ledger and one deadline. */
export class Generation {
  readonly signal: AbortSignal | undefined;
  readonly #settings: ClientSettings;
  readonly #context = new AsyncResource('SluiceGeneration');
  readonly #book: Bookkeeper;
  readonly #meter: OutputMeter;
  readonly #reader: OutputReader;
  readonly #request: ModelRequest;
  readonly #timeoutMs: number;
  #root: RootTask | undefined;
  #attempts = 0;

  /** Checks and copies its arguments, and starts nothing. */
  constructor(
    settings: ClientSettings,
    given: { messages: unknown; output: unknown; options: unknown },
    stream: boolean,
  ) {
    const { native, readMessages } = settings;
    const messages = readMessages(given.messages);
    const { schema, name = 'output' } = read(outputSpec, given.output, 'output', 'invalid_request');
    const {
      signal,
      timeoutMs = Infinity,
      budget,
      maxTokens,
      ...rest
    } = read(callOptions, given.options ?? {}, 'options', 'invalid_request');
    if (messages.some(usesTools) || rest.providerOptions?.tools !== undefined) {
      throw new AiError(
        'invalid_request',
        'A structured client takes no tools, tool calls or tool results. Use an agent.',
      );
    }
    this.signal = signal;
    this.#settings = settings;
    this.#timeoutMs = Math.min(timeoutMs, settings.timeoutMs);
    this.#book = new Bookkeeper(budget ? { ...settings.budget, ...budget } : settings.budget);
    this.#meter = new OutputMeter(settings.maxOutputBytes);
    this.#reader = new OutputReader(schema, native, settings);
    const { requested } = this.#reader;
    this.#request = {
      messages: native ? messages : withInstruction(messages, schemaInstruction(requested)),
      stream,
      maxTokens: this.#book.outputCap(maxTokens),
      format: native ? { type: 'json_schema', name, schema: requested } : { type: 'json_object' },
      ...rest,
    };
  }

  async run(
    onPartial?: (value: Json, attempt: number) => void,
  ): Promise<{ data: unknown; ledger: StructuredLedger }> {
    const { provider, owner, pool, maxAttempts } = this.#settings;
    let feed: PartialFeed | undefined;
    const output: AttemptPlan<unknown>['output'] = onPartial && {
      event(event) {
        if (event.type === 'part_delta' && event.kind === 'text') feed!.push(event.delta);
        // Snapshots replace one another, so a slow reader needs no pause.
        return true;
      },
      whenReady() {},
    };
    const judge: AttemptPlan<unknown>['judge'] = (result) => {
      requireCleanStop(result);
      if (result.finishReason === 'tool') {
        throw new AiError('invalid_output', 'The model asked for a tool, and was offered none.', {
          effect: 'known',
        });
      }
      return this.#reader.readText(result.text);
    };
    const usageAccounted = (): boolean => this.#book.allowsRepair;
    const dispatch: AttemptPlan<unknown>['dispatch'] = (scope, sink) =>
      provider.dispatch(this.#attempts === 1 ? this.#request : withRepair(this.#request), scope, sink);

    try {
      const scope = openScope(owner, this.signal, this.#timeoutMs, this.#context, this.#book);
      this.#root = scope.root;
      for (let attempt = 1; ; attempt++) {
        this.#attempts = attempt;
        feed = onPartial && new PartialFeed(this.#reader.partial(), (value) => onPartial(value, attempt));
        const plan = {
          attempt,
          maxAttempts,
          meter: this.#meter,
          pool,
          output,
          usageAccounted,
          dispatch,
          judge,
        };
        const { judgement } = await runAttempt(plan, scope);
        feed?.close();
        if (judgement.ok) return { data: judgement.value, ledger: this.#ledger };
      }
    } catch (thrown) {
      feed?.close();
      throw this.failure(thrown);
    } finally {
      this.#root?.reported();
    }
  }

  cancel(): void {
    this.#root?.cancel();
  }

  failure(thrown: unknown): StructuredResponseError {
    return new StructuredResponseError(toAiError(thrown), this.#ledger);
  }

  get #ledger(): StructuredLedger {
    return { ...this.#book.ledger, attempts: this.#attempts, outputBytes: this.#meter.bytes };
  }
}
