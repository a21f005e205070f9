import { AsyncResource } from 'node:async_hooks';
import {
  context,
  SpanKind,
  SpanStatusCode,
  trace,
  type Attributes,
  type Context,
  type Span,
  type Tracer,
} from '@opentelemetry/api';
import type { AnyActorRef } from 'xstate';
import type { RequestContext, RunChartContext, ToolChartContext } from '../../machines/index.js';
import { detailsOf, type Probe } from '../runtime/details.js';
import { notify } from '../runtime/isolate.js';
import { outcomeAttributes, targetOf, type Target } from './attributes.js';
import type { Instruments } from './instruments.js';

export interface Recorder {
  readonly tracer: Tracer;
  readonly instruments: Instruments;
}

interface Operation extends Target {
  readonly kind: SpanKind;
  /** Attributes of the span alone. In a metric each value would be a series of its own. */
  readonly own: Attributes;
}

/** Retries and structured attempts have no span: the requests that they make tell all. */
function operationOf(actor: AnyActorRef): Operation | undefined {
  const chart = (actor.getSnapshot() as { context: RequestContext & ToolChartContext & RunChartContext })
    .context;
  if (actor.id === 'request' || actor.id === 'stream') {
    const own = { 'gen_ai.request.stream': actor.id === 'stream' };
    return { ...targetOf(chart.provider, detailsOf(actor)?.endpoint), kind: SpanKind.CLIENT, own };
  }
  const kind = SpanKind.INTERNAL;
  if (actor.id === 'tool') {
    const attributes = { 'gen_ai.operation.name': 'execute_tool', 'gen_ai.tool.name': chart.tool };
    return {
      spanName: `execute_tool ${chart.tool}`,
      kind,
      attributes,
      own: { 'gen_ai.tool.type': 'function', 'sluice.execution_id': chart.executionId },
    };
  }
  if (actor.id !== 'run') return undefined;
  const attributes = { 'gen_ai.operation.name': 'invoke_agent', 'gen_ai.agent.name': chart.agent };
  return { spanName: `invoke_agent ${chart.agent}`, kind, attributes, own: { 'sluice.run_id': chart.runId } };
}

const NO_FAULT: ReadonlySet<string | undefined> = new Set([
  undefined,
  'succeeded',
  'deferred',
  'completed',
  'paused',
  'suspended',
]);

/** One actor's span. */
class SpanProbe implements Probe {
  readonly context: AsyncResource;
  readonly #recorder: Recorder;
  readonly #actor: AnyActorRef;
  readonly #attributes: Attributes;
  readonly #span: Span;
  readonly #active: Context;
  readonly #startedAt = performance.now();
  #admittedAt: number | undefined;
  #firstOutputAt: number | undefined;

  /** Called in the caller's async context. */
  constructor(
    recorder: Recorder,
    actor: AnyActorRef,
    { spanName, kind, attributes, own }: Operation,
    parent: Context,
  ) {
    this.#recorder = recorder;
    this.#actor = actor;
    this.#attributes = attributes;
    this.#span = recorder.tracer.startSpan(spanName, { kind, attributes }, parent).setAttributes(own);
    this.#active = trace.setSpan(parent, this.#span);
    this.context = context.with(this.#active, () => new AsyncResource('SluiceSpan'));
    const end = (): void => notify(() => this.#end(), undefined);
    actor.subscribe({
      next: ({ value }: { value: string }) => this.#enter(value),
      complete: end,
      error: end,
    });
  }

  follow(actor: AnyActorRef, callerContext: AsyncResource): Probe | undefined {
    return followActor(() => this.#recorder, actor, callerContext, this.#active);
  }

  #enter(state: string): void {
    if (state === 'streaming') this.#firstOutputAt ??= performance.now();
    else if (state !== 'queued') this.#admittedAt ??= performance.now();
  }

  #end(): void {
    const now = performance.now();
    const { duration, tokens, firstOutput, queue } = this.#recorder.instruments;
    const attributes = this.#attributes;
    const span = this.#span;
    const { value: state, context: chart } = this.#actor.getSnapshot() as {
      value: string;
      context: Partial<RequestContext & ToolChartContext & RunChartContext>;
    };
    const details = detailsOf(this.#actor) ?? {};
    const outcome = chart.outcome ?? chart.ending;
    const errorType =
      details.errorCode ?? chart.failure?.code ?? (NO_FAULT.has(outcome) ? undefined : outcome);
    const admittedAt = this.#admittedAt ?? now;
    const isRun = chart.runId !== undefined;

    span
      .setAttributes(outcomeAttributes(details))
      .setAttributes({ 'sluice.state': state, 'sluice.outcome': outcome, 'error.type': errorType });
    if (errorType) span.setStatus({ code: SpanStatusCode.ERROR });
    if (!isRun) {
      const queued = (admittedAt - this.#startedAt) / 1000;
      span.setAttribute('sluice.queue.duration', queued);
      queue.record(queued, attributes);
    }
    if (this.#firstOutputAt !== undefined && !isRun) {
      const waited = (this.#firstOutputAt - admittedAt) / 1000;
      span.setAttribute('gen_ai.response.time_to_first_chunk', waited);
      firstOutput.record(waited, attributes);
    }
    span.end();

    duration.record((now - this.#startedAt) / 1000, {
      ...attributes,
      'sluice.state': state,
      ...(errorType && { 'error.type': errorType }),
    });
    const { inputTokens, outputTokens } = details.usage ?? {};
    if (inputTokens !== undefined)
      tokens.record(inputTokens, { ...attributes, 'gen_ai.token.type': 'input' });
    if (outputTokens !== undefined)
      tokens.record(outputTokens, { ...attributes, 'gen_ai.token.type': 'output' });
  }
}

/** Without `parent`, the span nests under the one that was active when the host made its call. */
export function followActor(
  recorder: () => Recorder,
  actor: AnyActorRef,
  callerContext: AsyncResource,
  parent?: Context,
): Probe | undefined {
  try {
    const operation = operationOf(actor);
    return (
      operation &&
      callerContext.runInAsyncScope(
        () => new SpanProbe(recorder(), actor, operation, parent ?? context.active()),
      )
    );
  } catch {
    // A tracer has no say in the outcome.
    return undefined;
  }
}
