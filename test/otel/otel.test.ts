import { inspect } from 'node:util';
import { context, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import { MeterProvider, MetricReader } from '@opentelemetry/sdk-metrics';
import { TracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace';
import { createRegistry, withRetry } from 'sluice-ai';
import { createAgent } from 'sluice-ai/agent';
import { openTelemetry } from 'sluice-ai/otel';
import { createScriptedProvider, createScriptedServer, type Script } from 'sluice-ai/testing';
import { defineTool } from 'sluice-ai/tools';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { API_KEY, collect, failureOf, OPENAI_CHAT, PROTOCOLS } from '../support/protocols.js';

context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
afterAll(() => context.disable());

class OnDemandReader extends MetricReader {
  protected async onForceFlush() {}
  protected async onShutdown() {}
}

async function traced(script: Script, row = OPENAI_CHAT, options = {}) {
  const exporter = new InMemorySpanExporter();
  const tracerProvider = new TracerProvider({ spanProcessors: [new SimpleSpanProcessor({ exporter })] });
  const reader = new OnDemandReader();
  const registry = createRegistry({
    telemetry: openTelemetry({ tracerProvider, meterProvider: new MeterProvider({ readers: [reader] }) }),
  });
  const server = await createScriptedServer(script);
  onTestFinished(async () => {
    await Promise.all([registry.close({ graceMs: 0 }), server.close()]);
  });

  const tracer = tracerProvider.getTracer('host');
  const spans = () => exporter.getFinishedSpans();
  return {
    server,
    registry,
    spans,
    provider: row.create({ apiKey: API_KEY, baseUrl: server.baseUrl, model: 'm1', registry, ...options }),
    inSpan: <T>(name: string, work: () => Promise<T>) =>
      tracer.startActiveSpan(name, (span) => work().finally(() => span.end())),
    /** Each span as `parent > child`. */
    edges: () =>
      spans().map(
        (span) =>
          `${spans().find((other) => other.spanContext().spanId === span.parentSpanContext?.spanId)?.name ?? ''} > ${span.name}`,
      ),
    points: async (name: string) => {
      const { resourceMetrics } = await reader.collect();
      const metric = resourceMetrics.scopeMetrics
        .flatMap((scope) => scope.metrics)
        .find((each) => each.descriptor.name === name);
      return (metric?.dataPoints ?? []) as {
        attributes: Record<string, unknown>;
        value: { count: number; sum: number };
      }[];
    },
  };
}

const principal = { tenant: 'TENANT-MARK', subject: 'SUBJECT-MARK' };

const tool = (handler: () => unknown) =>
  defineTool({
    name: 'pay',
    description: 'Pays.',
    schema: { type: 'object' },
    sideEffect: true,
    authorize: () => true,
    handler,
  });

test.each(PROTOCOLS)(
  '$protocol: a stream is a client span with its settings, usage, timings and final state',
  async (row) => {
    const usage = { inputTokens: 30, outputTokens: 7, cacheReadTokens: 10 };
    const { provider, spans, points } = await traced([{ text: ['a', 'b'], usage }], row);
    await collect(provider.stream('Hello', { maxTokens: 50, temperature: 0.5 }));

    const operation = row.protocol === 'gemini' ? 'generate_content' : 'chat';
    expect(spans()).toMatchObject([
      { name: `${operation} m1`, kind: SpanKind.CLIENT, status: { code: SpanStatusCode.UNSET } },
    ]);
    expect(spans()[0]!.attributes).toMatchObject({
      'gen_ai.operation.name': operation,
      'gen_ai.provider.name':
        { anthropic: 'anthropic', gemini: 'gcp.gemini' }[row.protocol as string] ?? 'openai',
      'gen_ai.request.model': 'm1',
      'gen_ai.request.stream': true,
      'gen_ai.request.max_tokens': 50,
      'gen_ai.request.temperature': 0.5,
      'gen_ai.response.finish_reasons': ['stop'],
      'gen_ai.response.time_to_first_chunk': expect.any(Number),
      'gen_ai.usage.input_tokens': 30,
      'gen_ai.usage.output_tokens': 7,
      'gen_ai.usage.cache_read.input_tokens': 10,
      'server.address': '127.0.0.1',
      'sluice.queue.duration': expect.any(Number),
      'sluice.state': 'settled',
    });
    const tokens = await points('gen_ai.client.token.usage');
    expect(tokens.map(({ attributes, value }) => [attributes['gen_ai.token.type'], value.sum])).toEqual([
      ['input', 30],
      ['output', 7],
    ]);
    for (const name of [
      'gen_ai.client.operation.duration',
      'gen_ai.client.operation.time_to_first_chunk',
      'sluice.queue.duration',
    ]) {
      expect(await points(name)).toMatchObject([{ value: { count: 1 } }]);
    }
  },
);

test("a queued call nests under its own caller's span, and its wait is its queue time", async () => {
  const { provider, server, inSpan, edges, spans } = await traced(
    [{ text: 'a', stall: 'before-headers' }, 'b'],
    OPENAI_CHAT,
    { maxConcurrent: 1 },
  );
  const calls = [inSpan('first', () => provider.chat('1')), inSpan('second', () => provider.chat('2'))];
  const queuedAt = performance.now();
  const stalled = await server.request(0);
  const waited = (performance.now() - queuedAt) / 1000;
  stalled.resume();
  await Promise.all(calls);

  expect(edges().filter((edge) => edge.endsWith('chat m1'))).toEqual(['first > chat m1', 'second > chat m1']);
  expect(
    spans().findLast((span) => span.name === 'chat m1')!.attributes['sluice.queue.duration'],
  ).toBeGreaterThanOrEqual(waited);
});

test('each retry is a span, and a failed one has its code and its state', async () => {
  const { provider, inSpan, edges, spans, points } = await traced([{ error: { status: 500 } }, 'ok']);
  await inSpan('request', () => withRetry(provider, { baseDelayMs: 0 }).chat('Hello'));

  expect(edges()).toEqual(['request > chat m1', 'request > chat m1', ' > request']);
  expect(spans()[0]).toMatchObject({
    status: { code: SpanStatusCode.ERROR },
    attributes: { 'error.type': 'server_error', 'sluice.state': 'uncertain' },
  });
  expect(
    (await points('gen_ai.client.operation.duration')).map((point) => point.attributes['error.type']),
  ).toEqual(['server_error', undefined]);
});

test("a run holds its requests and tools, a tool holds its handler's spans, and none has content", async () => {
  const { provider, inSpan, edges, spans, points } = await traced([
    { toolCalls: [{ name: 'pay', arguments: { to: 'ARGUMENT-MARK' } }] },
    'ANSWER-MARK',
  ]);
  const agent = createAgent({
    provider,
    name: 'desk',
    tools: [tool(() => inSpan('bank', async () => 'RESULT-MARK'))],
  });
  await inSpan('request', () => agent.run('PROMPT-MARK', { principal }));

  expect(edges().sort()).toEqual([
    ' > request',
    'execute_tool pay > bank',
    'invoke_agent desk > chat m1',
    'invoke_agent desk > chat m1',
    'invoke_agent desk > execute_tool pay',
    'request > invoke_agent desk',
  ]);
  const recorded = [
    spans().map(({ name, attributes, status, events }) => ({ name, attributes, status, events })),
    await points('gen_ai.client.operation.duration'),
  ];
  expect(inspect(recorded, { depth: null })).not.toMatch(new RegExp(`MARK|${API_KEY}`));
});

test('an uncertain tool marks its own span and its run', async () => {
  const { provider, spans } = await traced([{ toolCalls: [{ name: 'pay', arguments: {} }] }]);
  await createAgent({ provider, tools: [tool(() => Promise.reject(new Error('lost')))] }).run('Pay', {
    principal,
  });

  const uncertain = {
    status: { code: SpanStatusCode.ERROR },
    attributes: { 'sluice.state': 'uncertain', 'error.type': 'uncertain' },
  };
  expect(spans().slice(1)).toMatchObject([
    { name: 'execute_tool pay', ...uncertain },
    { name: 'invoke_agent agent', ...uncertain },
  ]);
});

test("a failed run has its error's code", async () => {
  const { provider, spans } = await traced([{ error: { status: 401 } }]);
  await failureOf(createAgent({ provider }).run('Hello'));
  expect(spans().at(-1)).toMatchObject({
    name: 'invoke_agent agent',
    attributes: { 'error.type': 'unauthorized', 'sluice.state': 'settled' },
  });
});

test.each(['getTracer', 'startSpan', 'end'])(
  'a tracer that throws in %s does not fail the call',
  async (method) => {
    const fail = () => {
      throw new Error('broken');
    };
    const span = () =>
      Object.assign(trace.getTracer('none').startSpan('none'), method === 'end' && { end: fail });
    const tracer = { startSpan: method === 'startSpan' ? fail : span, startActiveSpan: fail };
    const telemetry = openTelemetry({
      tracerProvider: { getTracer: method === 'getTracer' ? fail : () => tracer },
    });
    await using registry = createRegistry({ telemetry });
    expect(await createScriptedProvider(['ok'], { registry }).chat('Hello')).toBe('ok');
  },
);
