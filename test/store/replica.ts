// A process of processes.test.ts. It says `ready`, waits for the word, does its job and sends the result.
import { once } from 'node:events';
import { withConcurrencyLimit } from 'sluice-ai';
import { connect } from '../support/store-connection.js';
import { budgetOn, heldProvider, outcomeOf, payments, replyUsing } from './fixtures.js';

const [job, address] = process.argv.slice(2);
const connection = connect(JSON.parse(address));
const times = (length, call) => Promise.all(Array.from({ length }, () => outcomeOf(call())));

const JOBS = {
  start: () => 'started',
  async spend(store, calls) {
    let sent = 0;
    const { provider } = heldProvider({ maxConcurrent: 500, send: async () => (sent++, replyUsing(100)) });
    const account = store.account('acme', { period: 'total', maxCostMicros: 50 * 200 });
    const outcomes = await times(calls, () => provider.chat('Hi', budgetOn(account)));
    await provider.close();
    return { sent, outcomes };
  },
  async share(store, url) {
    const { provider } = heldProvider({ send: async () => (await fetch(url)).text() });
    const limited = withConcurrencyLimit(provider, { maxConcurrent: 3, shared: store.slots('vendor') });
    const outcomes = await times(20, () => limited.chat('Hi'));
    await provider.close();
    return outcomes;
  },
  pay: (store) =>
    new Promise((started) => {
      void payments(store, () => new Promise(() => started('paying'))).then(({ session }) =>
        session.execute('pay', { cents: 5 }),
      );
    }),
};

process.send('ready');
const [{ input }] = await once(process, 'message');
process.send(await JOBS[job](await connection.open(), input));
