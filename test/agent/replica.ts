// A replica in a process of its own. It answers each message from its parent with the outcome of that call.
import { appendFileSync } from 'node:fs';
import { createAgent } from 'sluice-ai/agent';
import { createScriptedProvider } from 'sluice-ai/testing';
import { defineTool } from 'sluice-ai/tools';
import { connect } from '../support/store-connection.js';

const { address, paymentsFile } = JSON.parse(process.argv[2]);

const pay = defineTool({
  name: 'pay',
  description: 'Pays an invoice.',
  schema: { type: 'object' },
  sideEffect: true,
  execution: 'requires-approval',
  authorize: () => true,
  handler({ deps }, { invoice }) {
    appendFileSync(paymentsFile, `${invoice}\n`);
    if (deps === 'die') process.kill(process.pid, 'SIGKILL');
  },
});
const agent = createAgent({
  provider: createScriptedProvider(({ messages: [{ content: invoice }, reply] }) =>
    reply ? 'Paid.' : { toolCalls: [{ name: 'pay', arguments: { invoice } }] },
  ),
  tools: [pay],
  store: await connect(address).open(),
  leaseMs: 600_000,
});

process.on('message', ([method, ...args]) => {
  agent[method](...args).then(
    (result) => process.send(result),
    ({ code }) => process.send({ status: code }),
  );
});
process.on('disconnect', () => process.exit());
process.send('ready');
