import { once } from 'node:events';
import { defineProvider } from 'sluice-ai';
import { createAgent, createPendingMessageQueue, defineOutput } from 'sluice-ai/agent';
import { createToolExecutor } from 'sluice-ai/tools';
import { principal, tool } from '../agent/harness.js';
import { intercepted, LEASE_MS } from '../agent/stored.js';
import { createRig, watch } from './rig.js';

export const LIMITS = { maxToolCalls: 1, maxOutputRetries: 0 };
export const TIMEOUT_MS = 1000;

let runs = 0;

/** One run of a real agent, which waits for the test wherever it calls out. Only the model heeds its signal. */
export function startRun({ store, stream }, inspect) {
  const rig = createRig({ inspect });
  const waiting = new Map();
  const counts = { requests: 0, executions: 0 };
  const waitFor = (what) =>
    new Promise((resolve, reject) => waiting.set(what, { resolve, reject })).finally(() =>
      waiting.delete(what),
    );

  async function* send(_request, { signal }) {
    counts.requests++;
    void once(signal, 'abort').then(() => waiting.get('model')?.reject(signal.reason));
    for (let piece; !piece?.finishReason;) yield (piece = await waitFor('model'));
  }
  const handler = () => (counts.executions++, waitFor('host'));
  const hooks = {
    renew: (proceed) => waitFor('checkpoint').then(proceed),
    // The write that follows a failure is not a step of the run.
    release: (proceed) => (rig.state() === 'stopping' ? waitFor('release').then(proceed) : proceed()),
  };

  const { registry } = rig;
  const agent = createAgent({
    ...LIMITS,
    name: `agent-${++runs}`,
    provider: defineProvider({ name: 'model', capabilities: { tools: true }, registry, send }),
    executor: createToolExecutor({
      registry,
      authenticate: () => waitFor('host'),
      store: store && intercepted(store, hooks),
      tools: [
        tool('look', { handler }),
        tool('pay', { handler, sideEffect: true }),
        ...(store ? [tool('ask', { handler, execution: 'requires-approval' })] : []),
      ],
    }),
    output: {
      choices: {
        plain: { type: 'object' },
        finished: defineOutput({ schema: { type: 'object' }, finish: () => waitFor('host') }),
      },
    },
    timeoutMs: TIMEOUT_MS,
    leaseMs: LEASE_MS,
  });

  const aborter = new AbortController();
  const queue = createPendingMessageQueue();
  const options = { host: principal, signal: aborter.signal, pendingMessages: queue };
  async function read() {
    let last;
    for await (last of agent.stream('Go.', options));
    return last.result;
  }

  return Object.assign(rig, {
    agent,
    aborter,
    queue,
    counts,
    waiting,
    call: watch(stream ? read() : agent.run('Go.', options)),
    state: () => rig.actors.find(({ id }) => id === 'run').getSnapshot().value,
    answer: (what, value) => waiting.get(what).resolve(value),
    fail: (what, error = new Error('Broken.')) => waiting.get(what).reject(error),
    callTool: (name) =>
      rig.answer('model', {
        toolCalls: [{ name, arguments: {} }],
        usage: { inputTokens: 1, outputTokens: 1 },
        finishReason: 'tool',
      }),
  });
}
