import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const source = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

export default defineConfig({
  resolve: {
    alias: [
      { find: /^sluice-ai$/, replacement: source('src/index.ts') },
      { find: /^sluice-ai\/machines$/, replacement: source('machines/index.ts') },
      { find: /^sluice-ai\/(.+)$/, replacement: source('src/$1/index.ts') },
    ],
  },
  test: { include: ['test/**/*.test.ts'], exclude: ['test/live/**'], testTimeout: 30_000 },
});
