import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.js';

export default defineConfig({
  ...base,
  test: {
    include: ['evaluation/mutants/run.ts'],
    testTimeout: 600_000,
    disableConsoleIntercept: true,
    // A mutant can crash the registry itself, and XState throws that at the process.
    onUnhandledError: () => false,
  },
});
