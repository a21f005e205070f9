import { fork } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { withConcurrencyLimit } from 'sluice-ai';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { STORES } from '../support/stores.js';
import { heldProvider, payments } from './fixtures.js';

/** Starts a process for each input, and lets them all go at the same moment. */
async function race({ address }, job, inputs) {
  const replicas = inputs.map(() => {
    const child = fork(new URL('replica.ts', import.meta.url), [job, JSON.stringify(address)], {
      execArgv: ['--import', 'tsx', '--no-warnings'],
    });
    const exited = once(child, 'close');
    async function kill() {
      child.kill('SIGKILL');
      await exited;
    }
    onTestFinished(kill);
    return {
      child,
      kill,
      next: () => Promise.race([once(child, 'message'), exited]).then(([first]) => first),
    };
  });
  await Promise.all(replicas.map(({ next }) => next()));
  return replicas.map(({ child, kill, next }, n) => {
    child.send({ input: inputs[n] });
    return { kill, result: next() };
  });
}

const results = (replicas) => Promise.all(replicas.map(({ result }) => result));

async function vendor(onRequest) {
  const server = createServer((_, response) => onRequest(response)).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  return `http://127.0.0.1:${server.address().port}`;
}

describe.each(STORES)('several processes on $name', { timeout: 60_000 }, ({ create }) => {
  test('first starts at the same moment migrate once', async () => {
    const db = await create();
    expect(await results(await race(db, 'start', [1, 2, 3]))).toEqual(Array(3).fill('started'));
    expect(await db.query('SELECT version FROM sluice_schema')).toEqual([{ version: 1 }]);
  });

  test('of 500 calls at once with budget for 50, 50 are sent', async () => {
    const db = await create();
    const replicas = await results(await race(db, 'spend', [167, 167, 166]));
    expect(replicas.reduce((sum, { sent }) => sum + sent, 0)).toBe(50);
    const refusals = replicas.flatMap(({ outcomes }) => outcomes).filter((outcome) => outcome !== 'ok');
    expect(refusals).toEqual(Array(450).fill('budget_exceeded'));
    const { spent } = await (await db.open()).account('acme', { period: 'total' }).status();
    expect(spent).toEqual({ tokens: 5000, costMicros: 10_000 });
  });

  test('a vendor never sees more requests at once than the shared limit', async () => {
    const db = await create();
    const open = [];
    let [most, seen] = [0, 0];
    // It answers only when the limit is reached, so a limit that is too tight fails as well.
    const url = await vendor((response) => {
      most = Math.max(most, open.push(response));
      seen++;
    });
    const answering = setInterval(() => (open.length >= 3 || seen === 60) && open.shift()?.end('ok'), 10);
    onTestFinished(() => clearInterval(answering));
    expect((await results(await race(db, 'share', [url, url, url]))).flat()).toEqual(Array(60).fill('ok'));
    expect(most).toBe(3);
    expect(await db.query('SELECT * FROM sluice_slots')).toEqual([]);
  });

  test('the slots of a killed replica come back when their leases lapse', async () => {
    const db = await create();
    let seen = 0;
    const [{ kill }] = await race(db, 'share', [await vendor(() => seen++)]);
    await vi.waitUntil(() => seen === 3, 20_000);
    await kill();
    const shared = (await db.open()).slots('vendor');
    expect(await shared.acquire(1, 3)).toEqual([]);
    const { provider } = heldProvider({ send: async () => 'ok' });
    const call = withConcurrencyLimit(provider, { maxConcurrent: 3, shared }).chat('Hi');
    await db.age(30_000);
    expect(await call).toBe('ok');
    await provider.close();
  });

  test('a payment whose replica is killed is uncertain for another', async () => {
    const db = await create();
    const [{ kill, result }] = await race(db, 'pay', [1]);
    expect(await result).toBe('paying');
    await kill();
    await db.age(40_000);
    const { executor } = await payments(await db.open(), () => {});
    expect(await executor.uncertain({ tenant: 'acme' })).toMatchObject([{ arguments: { cents: 5 } }]);
  });
});
