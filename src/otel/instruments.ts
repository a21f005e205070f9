import type { Histogram, Meter } from '@opentelemetry/api';

/** The buckets that the conventions advise: seconds that double, and token counts that quadruple. */
const SECONDS = Array.from({ length: 14 }, (_, step) => 0.01 * 2 ** step);
const TOKENS = Array.from({ length: 14 }, (_, step) => 4 ** step);

export type Instruments = Readonly<Record<'duration' | 'tokens' | 'firstOutput' | 'queue', Histogram>>;

export function createInstruments(meter: Meter): Instruments {
  const histogram = (name: string, unit: string, description: string): Histogram =>
    meter.createHistogram(name, {
      unit,
      description,
      advice: { explicitBucketBoundaries: unit === 's' ? SECONDS : TOKENS },
    });
  return {
    duration: histogram(
      'gen_ai.client.operation.duration',
      's',
      'How long an operation took, queueing included.',
    ),
    tokens: histogram('gen_ai.client.token.usage', '{token}', 'The input and output tokens of a request.'),
    firstOutput: histogram(
      'gen_ai.client.operation.time_to_first_chunk',
      's',
      "From a stream's dispatch to its first content.",
    ),
    queue: histogram(
      'sluice.queue.duration',
      's',
      'How long a request or a tool waited for its slot and its reservation.',
    ),
  };
}
