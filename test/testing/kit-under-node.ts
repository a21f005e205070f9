import assert from 'node:assert/strict';
import { test } from 'node:test';
import { defineProvider } from 'sluice-ai';
import { checkProvider } from 'sluice-ai/testing';

await test('a provider that passes its signal on', async () => {
  const { paths } = await checkProvider(({ registry, vendor }) =>
    defineProvider({ name: 'own', registry, send: (_request, { signal }) => vendor.stream({ signal }) }),
  );
  assert.equal(paths.length, 17);
});

await test('a provider that ignores its signal', async () => {
  const check = checkProvider(({ registry, vendor }) =>
    defineProvider({ name: 'own', registry, send: () => vendor.stream() }),
  );
  await assert.rejects(check, /still open at the vendor/);
});
