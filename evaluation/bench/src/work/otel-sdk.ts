import { context } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import {
  AggregationTemporality,
  InMemoryMetricExporter,
  MeterProvider,
  PeriodicExportingMetricReader,
} from '@opentelemetry/sdk-metrics';
import { TracerProvider, BatchSpanProcessor, type SpanExporter } from '@opentelemetry/sdk-trace';

export interface Sdk {
  readonly providers: { readonly tracerProvider: TracerProvider; readonly meterProvider: MeterProvider };
  /** Flushes, and says how much was exported. */
  readonly shutDown: () => Promise<{ spans: number; metrics: number }>;
}

/** OpenTelemetry's SDK as a backend runs it, with every span sampled. Its exporters only count. */
export function startSdk(): Sdk {
  let spans = 0;
  const spanExporter: SpanExporter = {
    export(batch, done) {
      spans += batch.length;
      done({ code: 0 });
    },
    shutdown: () => Promise.resolve(),
  };
  const exporter = new InMemoryMetricExporter(AggregationTemporality.CUMULATIVE);
  const tracerProvider = new TracerProvider({
    spanProcessors: [new BatchSpanProcessor({ exporter: spanExporter })],
  });
  const meterProvider = new MeterProvider({ readers: [new PeriodicExportingMetricReader({ exporter })] });
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  return {
    providers: { tracerProvider, meterProvider },
    async shutDown() {
      await Promise.all([tracerProvider.shutdown(), meterProvider.shutdown()]);
      const scopes = exporter.getMetrics().flatMap(({ scopeMetrics }) => scopeMetrics);
      return { spans, metrics: scopes.flatMap(({ metrics }) => metrics).length };
    },
  };
}
