import { setImmediate as turn } from 'node:timers/promises';
import { createRegistry } from 'sluice-ai';
import { createAgent } from 'sluice-ai/agent';
import { createScriptedProvider } from 'sluice-ai/testing';
import { defineTool } from 'sluice-ai/tools';
import { expect, onTestFinished } from 'vitest';
import { SimulatedClock } from 'xstate';

export const principal = { tenant: 'acme', subject: 'ada' };

export const objectOf = (properties) => ({
  type: 'object',
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
});
export const WEATHER = objectOf({ city: { type: 'string' }, degrees: { type: 'number' } });
export const OSLO = { city: 'Oslo', degrees: 4 };

/** A tool that anyone may call with any object, and that answers with its own name. */
export const tool = (name, spec = {}) =>
  defineTool({
    name,
    description: `The tool ${name}.`,
    schema: { type: 'object' },
    sideEffect: false,
    authorize: () => true,
    handler: () => name,
    ...spec,
  });

/** A reply that calls tools, each given as a name or as `[name, arguments]`. */
export const calls = (...wanted) => ({
  toolCalls: wanted.map((each) => {
    const [name, args = {}] = [each].flat();
    return { name, arguments: args };
  }),
});

const gates = new Set();

/** A callback that waits, whatever its signal says, until the test opens it or ends. */
export function gate() {
  const latch = {};
  const opened = new Promise((open, fail) => Object.assign(latch, { open, fail }));
  let arrive;
  latch.reached = new Promise((resolve) => (arrive = resolve));
  latch.wait = (...args) => (arrive(args), opened);
  gates.add(latch);
  return latch;
}

/** An agent on a scripted provider and a simulated clock, as one replica would have. */
export function setUp(script = [], options = {}, { inspect, ...providerOptions } = {}) {
  const clock = new SimulatedClock();
  const registry = createRegistry({ clock, inspect });
  onTestFinished(() => {
    const closing = registry.close({ graceMs: 0 });
    for (const latch of gates) latch.open();
    gates.clear();
    return closing;
  });
  const provider = createScriptedProvider(script, { registry, ...providerOptions });
  const all = typeof options === 'function' ? options({ registry, provider }) : options;
  const agent = createAgent({ provider, ...all });
  return { agent, provider, registry, clock, run: (more) => agent.run('Go.', { principal, ...more }) };
}

/** What the model was told of each call, in order. */
export const resultsIn = (messages) =>
  messages.flatMap(({ role, content }) => (role === 'tool' ? content.map((part) => part.content) : []));

export const rolesOf = (messages) => messages.map(({ role }) => role);
export const typesOf = (events) => events.map(({ type }) => type);
export const approve = ({ pending }) => pending.map(({ id }) => ({ id, action: 'approve' }));

/** A new run takes these messages, by way of JSON, and sends them all. */
export async function expectValidHistory(messages) {
  const { run, provider } = setUp(['Next.']);
  expect(await run({ history: JSON.parse(JSON.stringify(messages)) })).toMatchObject({ output: 'Next.' });
  expect(provider.requests[0].messages).toHaveLength(messages.length + 1);
}

/** Lets all that is under way in memory come to rest. */
export async function rest() {
  await turn();
  await turn();
}
