import {
  breakerMachine,
  callMachine,
  registryMachine,
  requestMachine,
  streamMachine,
} from 'sluice-ai/machines';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Coverage, generatePaths, replayPath } from '../../src/testing/paths/index.js';
import { breakerModel } from './breaker-model.js';
import { callModel } from './call-model.js';
import { registryModel } from './registry-model.js';
import { requestModel } from './request-model.js';

const requestVariants = (stream) => [
  { stream, transport: 'sockets', ledger: 'none' },
  { stream, transport: 'send', ledger: 'sync' },
  ...['none', 'sync', 'async', 'refusing'].map((ledger) => ({ stream, transport: 'fetch', ledger })),
];

test.each([
  ['request', requestMachine, requestModel, requestVariants(false)],
  ['stream', streamMachine, requestModel, requestVariants(true)],
  [
    'call',
    callMachine,
    callModel,
    [
      { strategy: 'retry' },
      { strategy: 'retry', maxWaitMs: 100 },
      { strategy: 'retry', timeoutMs: 200 },
      { strategy: 'fallback' },
      { strategy: 'fallback', stream: false },
    ],
  ],
  ['registry', registryMachine, registryModel, [{ rated: false }, { rated: true }]],
  ['breaker', breakerMachine, breakerModel, [{}]],
])(
  'every path through the %s chart shows a user what it should, and no transition is left out',
  async (_name, machine, modelOf, variants) => {
    const warn = vi.spyOn(console, 'warn');
    onTestFinished(() => warn.mockRestore());
    const coverage = new Coverage();

    for (const variant of variants) {
      const { model, ...harness } = modelOf(variant, (event) => coverage.observe(event));
      for (const path of generatePaths(model)) await replayPath(model, path, harness);
    }

    expect(coverage.missed(machine)).toEqual([]);
    expect(warn.mock.calls).toEqual([]);
  },
);
