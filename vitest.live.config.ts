import { defineConfig } from 'vitest/config';
import base from './vitest.config.js';

export default defineConfig({ ...base, test: { include: ['test/live/*.test.ts'], testTimeout: 120_000 } });
