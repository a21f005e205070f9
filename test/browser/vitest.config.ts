import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.js';

// The files are not named `*.test.ts`, so `npm test` leaves them out and needs no browser.
export default defineConfig({
  ...base,
  test: {
    include: ['test/browser/*.browser.ts'],
    testTimeout: 120_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 30_000 } },
  },
});
