import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { setImmediate } from 'node:timers/promises';
import { promisify } from 'node:util';
import { createInspector } from 'sluice-ai/inspect';
import * as machines from 'sluice-ai/machines';
import { createScriptedProvider } from 'sluice-ai/testing';
import { afterEach, expect, test, vi } from 'vitest';
import { StateMachine } from 'xstate';
import { framesOf, inspected, open } from './rig.js';

afterEach(() => void vi.useRealTimers());

const simulateTicks = () => vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });

test('the page and its frames need the token, a loopback Host and no foreign Origin', async () => {
  const { url, framesUrl } = await inspected();
  const { host, origin, hostname } = new URL(url);
  expect(hostname).toBe('127.0.0.1');

  for (const address of [url, framesUrl()]) {
    const statusOf = async (to: string, options?: object) => (await open(to, options)).destroy().statusCode;
    expect(await statusOf(address, { headers: { origin } })).toBe(200);
    expect(await statusOf(address, { headers: { host: 'localhost:9000' } })).toBe(200);
    expect(await statusOf(address.split('?')[0])).toBe(401);
    expect(await statusOf(address.slice(0, -1))).toBe(401);
    expect(await statusOf(address, { headers: { host: 'localhost.example.test' } })).toBe(403);
    expect(await statusOf(address, { headers: { host, origin: 'http://example.test' } })).toBe(403);
    expect(await statusOf(address, { method: 'POST' })).toBe(405);
  }
  expect((await open(framesUrl('&filter=constructor'))).statusCode).toBe(400);
});

test('the policy allows the script and the style of the page, and nothing from elsewhere', async () => {
  const response = await open((await inspected()).url);
  const html = await text(response);
  const hashOf = (tag: string) =>
    createHash('sha256')
      .update(html.match(`<${tag}[^>]*>([^]*?)</${tag}>`)![1])
      .digest('base64');

  expect(response.headers['content-security-policy'].split('; ')).toEqual(
    expect.arrayContaining([
      "default-src 'none'",
      "connect-src 'self'",
      "frame-ancestors 'none'",
      `script-src 'sha256-${hashOf('script')}'`,
      `style-src 'sha256-${hashOf('style')}'`,
    ]),
  );
});

test('the page has every state of every chart, in the drawing that the docs have', async () => {
  const html = await text(await open((await inspected()).url));
  const charts = Object.values(machines).filter((value) => value instanceof StateMachine);

  expect(charts.length).toBeGreaterThan(0);
  for (const { id, states } of charts) {
    const drawing = readFileSync(`docs/charts/${id}.svg`, 'utf8').replaceAll('\n', '');
    expect(html).toContain(drawing);
    for (const state in states) expect(drawing).toContain(`data-badge="${state}"`);
  }
});

test('many changes make one frame, on a timer that runs only while a page is connected', async () => {
  const { registry, framesUrl } = await inspected();
  const provider = createScriptedProvider(() => 'Hi', { registry });
  simulateTicks();
  await provider.chat('Hi');
  expect(vi.getTimerCount()).toBe(0);

  const response = await open(framesUrl());
  const frames = framesOf(response);
  await frames.next();
  vi.advanceTimersByTime(1000);
  for (let call = 0; call < 9; call++) await provider.chat('Hi');
  vi.advanceTimersByTime(250);
  expect((await frames.next()).value.counts.request.settled).toBe(10);

  response.destroy();
  while (vi.getTimerCount() > 0) await setImmediate();
});

test('a page that stops reading misses frames, and gets the present when it reads again', async () => {
  const { registry, framesUrl } = await inspected();
  const provider = createScriptedProvider(() => 'Hi', { registry });
  for (let call = 0; call < 300; call++) await provider.chat('Hi');
  simulateTicks();
  const response = await open(framesUrl());
  for (let tick = 0; tick < 400; tick++) {
    await provider.chat('Hi');
    vi.advanceTimersByTime(250);
    await setImmediate();
  }

  let received = 0;
  for await (const frame of framesOf(response)) {
    received++;
    if (frame.counts.request.settled === 700) break;
    vi.advanceTimersByTime(250);
  }
  expect(received).toBeLessThan(200);
});

test('close disconnects the page and frees the port, and the next listen has a new token', async () => {
  const { inspector, url, framesUrl } = await inspected();
  const port = Number(new URL(url).port);
  const cut = once((await open(framesUrl())).resume(), 'error');
  await expect(inspector.listen()).rejects.toMatchObject({ code: 'conflict' });
  await expect(createInspector().listen({ port })).rejects.toThrow(
    /cannot listen on port \d+ \(EADDRINUSE\)/,
  );

  await inspector.close();
  await cut;
  expect((await open(await inspector.listen({ port }))).statusCode).toBe(200);
  expect((await open(url)).statusCode).toBe(401);
});

test('a listening inspector does not keep the process alive', async () => {
  const program = `import { createInspector } from './src/inspect/index.ts';
    console.log(await createInspector().listen());`;
  const flags = ['--import', 'tsx', '--input-type=module', '--eval', program];
  const { stdout } = await promisify(execFile)(process.execPath, flags, { timeout: 20_000 });

  expect(stdout).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/\?token=/);
});

test('bad options are refused by name', async () => {
  expect(() => createInspector({ maxActors: 0 })).toThrow('options.maxActors must be an integer');
  await expect(createInspector().listen({ host: 'localhost' })).rejects.toThrow('options.host is not known');
});
