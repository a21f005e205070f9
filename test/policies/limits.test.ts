import { withConcurrencyLimit, withRateLimit, withRetry } from 'sluice-ai';
import { expect, test } from 'vitest';
import { submit, useRig } from '../model/rig.js';

const prompts = ({ exchanges }) => exchanges.map(({ prompt }) => prompt).join('');
const submitAll = (provider, letters) => letters.split('').map((prompt) => submit(provider, { prompt }));

test('a limit admits in order of arrival, and refuses when its queue is full', async () => {
  const rig = useRig();
  const provider = withConcurrencyLimit(rig.provider(), { maxConcurrent: 1, maxQueued: 3 });
  const calls = submitAll(provider, 'abcde');
  expect(provider.status()).toEqual({ active: 1, queued: 3 });
  calls[2].abort();
  for (const index of [0, 1]) {
    rig.exchanges[index].succeed();
    await rig.rest();
  }

  expect(prompts(rig)).toBe('abd');
  expect(calls[4]).toMatchObject({ outcome: 'queue_full', effect: 'none', attempts: 0 });
});

test("a limit cannot raise the provider's own", () => {
  const provider = useRig().provider({ maxConcurrent: 2 });
  expect(() => withConcurrencyLimit(provider, { maxConcurrent: 3 })).toThrow(
    /cannot raise the provider's own limit of 2/,
  );
});

test('no slot is held during a backoff, even by a limit around the retry', async () => {
  const rig = useRig();
  submitAll(withConcurrencyLimit(withRetry(rig.provider()), { maxConcurrent: 1 }), 'ab');
  rig.exchanges[0].refuse(503);
  await rig.rest();

  expect(prompts(rig)).toBe('ab');
});

test('no minute holds more requests than the rate, and the rest wait in a bounded queue', async () => {
  const rig = useRig();
  const provider = withRateLimit(rig.provider(), { requestsPerMinute: 2, maxQueued: 2 });
  submitAll(provider, 'a');
  await rig.pass(30_000);
  const calls = submitAll(provider, 'bcde');
  const seen = [];
  for (const ms of [29_999, 1, 29_999, 1]) {
    await rig.pass(ms);
    seen.push(prompts(rig));
  }

  expect(seen).toEqual(['ab', 'abc', 'abc', 'abcd']);
  expect(calls[3].outcome).toBe('queue_full');
});

test('a request counts for its estimate until its usage is known', async () => {
  const rig = useRig();
  submitAll(withRateLimit(rig.provider(), { tokensPerMinute: 100, estimateTokens: () => 80 }), 'ab');
  expect(prompts(rig)).toBe('a');
  rig.exchanges[0].succeed();
  await rig.rest();

  expect(prompts(rig)).toBe('ab');
});

test('a request that was never sent does not count towards the rate', async () => {
  const rig = useRig();
  const calls = submitAll(withRateLimit(rig.provider({ maxConcurrent: 1 }), { requestsPerMinute: 2 }), 'abc');
  calls[1].abort();
  rig.exchanges[0].succeed();
  await rig.rest();

  expect(prompts(rig)).toBe('ac');
});

test('a request that can never fit in the rate is refused at once', async () => {
  const provider = withRateLimit(useRig().provider(), { tokensPerMinute: 100 });
  await expect(provider.chat('Hi', { maxTokens: 100 })).rejects.toMatchObject({ code: 'request_too_large' });
});

test.each([() => JSON.parse(''), () => null, () => -1])(
  "estimate %# is named as the host's mistake",
  async (estimateTokens) => {
    const provider = withRateLimit(useRig().provider(), { tokensPerMinute: 100, estimateTokens });
    await expect(provider.chat('Hi')).rejects.toMatchObject({
      code: 'invalid_options',
      message: expect.stringContaining('estimateTokens'),
    });
  },
);

test('what estimateTokens throws is in error.thrown', async () => {
  const thrown = new Error('No tokenizer');
  const estimateTokens = () => {
    throw thrown;
  };
  const provider = withRateLimit(useRig().provider(), { tokensPerMinute: 100, estimateTokens });

  expect((await provider.chat('Hi').catch((error) => error)).thrown).toBe(thrown);
});
