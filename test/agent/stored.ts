import { AiError } from 'sluice-ai';
import { createToolExecutor } from 'sluice-ai/tools';
import { PARTS } from '../../src/store/contract.js';
import { calls, principal, setUp, tool } from './harness.js';

/** Longer than any test, since the store's clock is real. `db.age` makes it lapse. */
export const LEASE_MS = 600_000;

/** A model that calls these tools, and answers once it has their results. */
export const callsThenDone =
  (...wanted) =>
  ({ messages }) =>
    messages.some(({ role }) => role === 'tool') ? 'Done.' : calls(...wanted);

export const storeDown = () => Promise.reject(new AiError('store_failed', 'The store is down.'));

/** A real store in which `hooks[method](proceed, ...args)`, while it is set, stands in for that method. */
export function intercepted(store, hooks) {
  const wrap = (part) =>
    Object.fromEntries(
      Object.entries(part).map(([name, method]) => [
        name,
        async (...args) => (hooks[name] ? hooks[name](() => method(...args), ...args) : method(...args)),
      ]),
    );
  const { runs, journal } = store[PARTS];
  return { [PARTS]: { runs: wrap(runs), journal: wrap(journal) } };
}

/** A database, and replicas of an agent whose tool `pay` has a side effect. */
export async function cluster(create, shared = {}) {
  const db = await create();
  const payments = [];

  async function replica(own = {}) {
    const {
      script = callsThenDone(['pay', { amount: 5 }]),
      pay,
      tools = [],
      ...options
    } = { ...shared, ...own };
    const hooks = {};
    const connection = db.connection();
    const real = await connection.open();
    const store = intercepted(real, hooks);
    function handler(context, args) {
      payments.push({ args, principal: context.principal, key: context.idempotencyKey });
      return pay?.handler ? pay.handler(context, args) : 'paid';
    }
    const all = [tool('pay', { sideEffect: true, ...pay, handler }), ...tools];
    const rig = setUp(script, { store, tools: all, leaseMs: LEASE_MS, ...options });
    return {
      ...rig,
      hooks,
      connection,
      store: real,
      journal: createToolExecutor({ authenticate: () => principal, store: real, registry: rig.registry }),
      resume: (runId, decisions = [], more = {}) =>
        rig.agent.resume(runId, decisions, { principal, ...more }),
      statuses: async () => (await rig.agent.runs()).map(({ status }) => status),
    };
  }

  return { db, payments, replica, a: await replica() };
}
