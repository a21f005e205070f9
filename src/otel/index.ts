import { metrics, trace, type MeterProvider, type TracerProvider } from '@opentelemetry/api';
import { readOptions, shape, withMethods } from '../runtime/check.js';
import { PROBE, type Telemetry } from '../runtime/details.js';
import { createInstruments } from './instruments.js';
import { followActor, type Recorder } from './span-probe.js';

export type { Telemetry };

/** Where spans and metrics go. Each is OpenTelemetry's global one unless set. */
export interface OpenTelemetryOptions {
  readonly tracerProvider?: TracerProvider | undefined;
  readonly meterProvider?: MeterProvider | undefined;
}

const telemetryOptions = shape(
  {},
  {
    tracerProvider: withMethods<TracerProvider>('a TracerProvider', 'getTracer'),
    meterProvider: withMethods<MeterProvider>('a MeterProvider', 'getMeter'),
  },
);

/** Spans and metrics by the GenAI conventions, for `createRegistry({ telemetry })`. They hold no content. */
export function openTelemetry(options?: OpenTelemetryOptions): Telemetry {
  const { tracerProvider = trace, meterProvider = metrics } = readOptions(
    telemetryOptions,
    options,
    'openTelemetry',
  );
  // Not before the first call: a meter that is taken before the host has set up its SDK records nothing.
  let made: Recorder | undefined;
  const recorder = (): Recorder =>
    (made ??= {
      tracer: tracerProvider.getTracer('sluice-ai'),
      instruments: createInstruments(meterProvider.getMeter('sluice-ai')),
    });
  return { [PROBE]: { follow: (actor, context) => followActor(recorder, actor, context) } };
}
