import assert from 'node:assert/strict';
import { createRegistry, type RegistryOptions } from 'sluice-ai';
import { Child } from '../../child.js';
import type { PageApi } from '../../visitors/page.js';
import type { Operation, Setup } from '../contender.js';
import { call, stream } from './calls.js';

async function inspected({ own }: Setup): Promise<RegistryOptions> {
  const { createInspector } = await import('sluice-ai/inspect');
  const inspector = own(createInspector());
  const page = new Child<PageApi>(new URL('../../visitors/page.js', import.meta.url));
  own({ close: () => page.stop() });
  await page.ask('open', await inspector.listen());
  own({ close: () => page.ask('awaitNews') });
  return { inspect: inspector.inspect };
}

async function traced({ own }: Setup, operations: () => number): Promise<RegistryOptions> {
  const { openTelemetry } = await import('sluice-ai/otel');
  const { startSdk } = await import('../../work/otel-sdk.js');
  const { providers, shutDown } = startSdk();
  own({
    async close() {
      const { spans, metrics } = await shutDown();
      assert.ok(spans >= operations(), `${spans} spans were exported for ${operations()} operations.`);
      assert.ok(metrics > 0, 'No metric was recorded.');
    },
  });
  return { telemetry: openTelemetry(providers) };
}

async function observed(setup: Setup, plain: typeof call): Promise<Operation> {
  const { observer } = setup.workload;
  let operations = 0;
  const options =
    observer && (await { inspector: inspected, otel: traced }[observer](setup, () => operations));
  const operation = plain(setup, setup.own(createRegistry(options)));
  return (emit) => {
    operations += 1;
    return operation(emit);
  };
}

export const observedCall = (setup: Setup): Promise<Operation> => observed(setup, call);
export const observedStream = (setup: Setup): Promise<Operation> => observed(setup, stream);
