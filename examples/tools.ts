// Runs tools for a signed-in user, and shows the outcomes. It needs no key: npx tsx examples/tools.ts
import { Type } from 'typebox';
import { createToolExecutor, defineTool, ToolRefusal } from 'sluice-ai/tools';

const users = new Map([['token-1', { tenant: 'acme', subject: 'alice' }]]);
const balances = new Map([['acme', 100]]);

const balance = defineTool({
  name: 'balance',
  description: "Reads the balance of the caller's account.",
  schema: Type.Object({}),
  sideEffect: false,
  authorize: () => true,
  handler: ({ principal }) => balances.get(principal.tenant) ?? 0,
});

const pay = defineTool({
  name: 'pay',
  description: "Pays from the caller's account.",
  schema: Type.Object({ to: Type.String(), amount: Type.Integer({ minimum: 1 }) }),
  sideEffect: true,
  authorize: (_context, { amount }) => amount <= 500,
  handler({ principal }, { to, amount }) {
    const left = (balances.get(principal.tenant) ?? 0) - amount;
    if (left < 0) throw new ToolRefusal('The balance is too low.');
    balances.set(principal.tenant, left);
    if (to === 'slow-bank') throw new Error('The confirmation was lost.');
    return { left };
  },
});

const executor = createToolExecutor({
  authenticate: (token: string) => users.get(token),
  tools: [balance, pay],
});
const session = await executor.session('token-1');

for (const args of [
  { to: 'bob', amount: 30 }, // succeeded
  { to: 'bob', amount: 'all' }, // invalid
  { to: 'bob', amount: 900 }, // denied
  { to: 'bob', amount: 200 }, // failed, and nothing was paid
  { to: 'slow-bank', amount: 10 }, // uncertain, and it was paid
]) {
  console.log(JSON.stringify(args), '->', (await session.execute('pay', args)).state);
}

// A real planner would ask a model, and report the tokens that it used.
const { output } = await session.run(({ results: [read] }) =>
  read ? { tokens: 0, output: read.result } : { tokens: 0, calls: [{ name: 'balance' }] },
);
console.log('Balance:', output);

await executor.close();
