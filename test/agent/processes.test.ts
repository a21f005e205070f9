import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { STORES } from '../support/stores.js';
import { approve, principal } from './harness.js';

const ROUNDS = 200;

describe.each(STORES)('$name', { timeout: 120_000 }, ({ create }) => {
  async function twoProcesses() {
    const db = await create();
    const directory = mkdtempSync(join(tmpdir(), 'sluice-payments-'));
    onTestFinished(() => rmSync(directory, { recursive: true }));
    const paymentsFile = join(directory, 'payments');

    async function start() {
      const child = fork(
        new URL('replica.ts', import.meta.url),
        [JSON.stringify({ address: db.address, paymentsFile })],
        {
          execArgv: ['--import', 'tsx', '--no-warnings'],
        },
      );
      const exited = once(child, 'exit').then(() => [{ status: 'dead' }]);
      onTestFinished(() => (child.kill(), exited));
      const answer = async () => (await Promise.race([once(child, 'message'), exited]))[0];
      expect(await answer()).toBe('ready');
      return (...call) => (child.send(call), answer());
    }
    const payments = () => readFileSync(paymentsFile, 'utf8').trim().split('\n');
    return { db, payments, replicas: await Promise.all([start(), start()]) };
  }

  test(`two processes that race to approve ${ROUNDS} pauses pay ${ROUNDS} times`, async () => {
    const { replicas, payments } = await twoProcesses();
    const invoices = Array.from({ length: ROUNDS }, (_, round) => `invoice-${round}`);

    for (const [round, invoice] of invoices.entries()) {
      const pause = await replicas[round % 2]('run', invoice, { principal });
      const racers = round % 4 < 2 ? replicas : replicas.toReversed();
      const outcomes = await Promise.all(
        racers.map((ask) => ask('resume', pause.runId, approve(pause), { principal })),
      );
      expect(new Set(outcomes.map(({ output, status }) => output ?? status))).toEqual(
        new Set(['Paid.', 'conflict']),
      );
    }
    expect(payments()).toEqual(invoices);
  });

  test('a run paused in one process is resumed in another, and a payment cut by SIGKILL is never repeated', async () => {
    const { db, replicas, payments } = await twoProcesses();
    const [first, second] = replicas;
    const safe = await first('run', 'safe', { principal });
    const cut = await first('run', 'cut', { principal });
    expect(await first('resume', cut.runId, approve(cut), { principal, deps: 'die' })).toEqual({
      status: 'dead',
    });

    const stranger = { principal: { ...principal, tenant: 'rival' } };
    expect(await second('resume', safe.runId, approve(safe), stranger)).toEqual({ status: 'not_found' });
    expect(await second('resume', safe.runId, approve(safe), { principal })).toMatchObject({
      output: 'Paid.',
    });
    await db.age(600_000);
    expect(await second('resume', cut.runId, approve(cut), { principal })).toEqual({ status: 'conflict' });
    expect(await second('resume', cut.runId, [], { principal })).toMatchObject({ status: 'uncertain' });
    expect(payments()).toEqual(['cut', 'safe']);
  });
});
