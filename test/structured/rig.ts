import { Type } from 'typebox';
import { createRegistry } from 'sluice-ai';
import { createStructuredClient } from 'sluice-ai/structured';
import { createScriptedProvider } from 'sluice-ai/testing';
import { onTestFinished } from 'vitest';
import { SimulatedClock } from 'xstate';

export const City = Type.Object({ name: Type.String() }, { additionalProperties: false });
export const city = { schema: City };
export const OSLO = '{"name":"Oslo"}';

/** Prices in whole micros a token, which a reader can multiply. */
export const priced = (input, output, rest = {}) => ({
  id: 'list',
  version: '1',
  currency: 'USD',
  inputMicrosPerMillionTokens: input * 1e6,
  outputMicrosPerMillionTokens: output * 1e6,
  ...rest,
});

/** A budget under which every request reserves 100 tokens in and 50 out. */
export const FLAT = { estimator: { id: 'flat', estimate: () => 100 }, maxOutputTokensPerAttempt: 50 };

export const statesOf = ({ entries }) => entries.map(({ state }) => state);

/** A client over a scripted provider, on a simulated clock. All close when the test ends. */
export function scripted(script = [], options = {}, providerOptions = {}) {
  const clock = new SimulatedClock();
  const registry = createRegistry({ clock });
  onTestFinished(() => registry.close({ graceMs: 0 }));
  const provider = createScriptedProvider(script, { registry, ...providerOptions });
  return { clock, registry, provider, client: createStructuredClient({ provider, ...options }) };
}
