import * as machines from 'sluice-ai/machines';
import { onTestFinished } from 'vitest';
import { connect } from '../support/store-connection.js';
import { attemptModel } from './attempt-model.js';
import { breakerModel } from './breaker-model.js';
import { callModel } from './call-model.js';
import { registryModel } from './registry-model.js';
import { requestModel } from './request-model.js';
import { runModel } from './run-model.js';
import { toolModel } from './tool-model.js';

async function useDatabase() {
  const db = connect({ driver: 'node:sqlite', path: ':memory:' });
  onTestFinished(() => db.close());
  return { db, store: await db.open() };
}

const requestModels = (stream) => (inspect) =>
  [
    ...['none', 'sync', 'async', 'refusing'].map((ledger) => ({ transport: 'fetch', ledger })),
    { transport: 'send', ledger: 'sync' },
    { transport: 'sockets', ledger: 'none' },
  ].map((variant) => requestModel({ stream, ...variant }, inspect));

const MODELS = {
  request: requestModels(false),
  stream: requestModels(true),
  call: (inspect) =>
    [
      { strategy: 'retry' },
      { strategy: 'retry', maxWaitMs: 100 },
      { strategy: 'retry', timeoutMs: 200 },
      { strategy: 'fallback' },
      { strategy: 'fallback', stream: false },
    ].map((variant) => callModel(variant, inspect)),
  registry: (inspect) => [false, true].map((rated) => registryModel({ rated }, inspect)),
  breaker: (inspect) => [breakerModel({}, inspect)],
  attempt: (inspect) =>
    [false, true].flatMap((stream) =>
      [{}, { maxAttempts: 1 }, { reportsUsage: false }, { queueFull: true }, { retried: true }].map((rest) =>
        attemptModel({ stream, ...rest }, inspect),
      ),
    ),
  async tool(inspect) {
    const database = await useDatabase();
    return [
      { sideEffect: false, privileged: false, journaled: false, inRun: false },
      { sideEffect: true, privileged: true, journaled: false, inRun: false },
      { sideEffect: true, privileged: true, journaled: true, inRun: false },
      { sideEffect: true, privileged: false, journaled: true, inRun: true },
    ].map((variant) => toolModel(variant, database, inspect));
  },
  async run(inspect) {
    const { store } = await useDatabase();
    return [{ stream: false }, { stream: true }, { stream: true, store }].map((variant) =>
      runModel(variant, inspect),
    );
  },
};

/** Every chart that is exported, so that a new one fails until it has a model. Call `models` inside a test. */
export const CHARTS = Object.entries(machines)
  .filter(([name]) => name.endsWith('Machine'))
  .map(([, machine]) => ({ name: machine.id, machine, models: MODELS[machine.id] }));
