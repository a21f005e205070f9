import { setImmediate as turn } from 'node:timers/promises';
import { createRegistry } from 'sluice-ai';
import { createToolExecutor, defineTool } from 'sluice-ai/tools';
import { SimulatedClock } from 'xstate';

export { deferred } from '../model/exchanges.js';
export { turn };

export const ALICE = { tenant: 'acme', subject: 'alice' };

/** A tool called `act`, which anyone may call with any object, and which returns its arguments. */
export const tool = (spec = {}) =>
  defineTool({
    name: 'act',
    description: 'Acts.',
    schema: { type: 'object' },
    sideEffect: true,
    authorize: () => true,
    handler: (_context, args) => args,
    ...spec,
  });

/** A schema whose validation is the test's own function. */
export const validatedBy = (validate) => ({
  jsonSchema: { type: 'object' },
  validator: { '~standard': { version: 1, validate } },
});

/** An executor with one tool on a simulated clock, and Alice's session. The host is taken for the principal. */
export async function open(spec = {}, { inspect, ...options } = {}) {
  const clock = new SimulatedClock();
  const registry = createRegistry({ clock, inspect });
  const audit = [];
  const reports = [];
  const executor = createToolExecutor({
    authenticate: (host) => host,
    tools: [tool(spec)],
    audit: (event) => audit.push(event),
    onToolError: (report) => reports.push(report),
    registry,
    ...options,
  });
  return { clock, registry, executor, audit, reports, session: await executor.session(ALICE) };
}

/** Whether a promise is still pending once all that is under way has come to rest. */
export const isPending = (promise) => Promise.race([promise.then(() => false), turn(true)]);
