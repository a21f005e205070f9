// SCREENSHOTS names a directory to save pictures of both pages in. docs/inspector.png is one of them.
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { scriptedModel, startDesk } from './desk-process.js';

let browser;

beforeAll(async () => {
  const onPath = process.env.PATH.split(delimiter).map((directory) => join(directory, 'chromium'));
  const executablePath = process.env.CHROMIUM ?? onPath.find((path) => existsSync(path));
  if (!executablePath) throw new Error('Put chromium on the PATH, or name a Chrome binary in CHROMIUM.');
  const args = [
    '--disable-gpu',
    '--disable-quic',
    '--disable-background-networking',
    '--disable-component-update',
    '--disable-sync',
  ];
  browser = await chromium.launch({ executablePath, args });
});
afterAll(() => browser?.close());

/** Starts a desk, and opens its page. An exception in a page, or a request off loopback, fails the test. */
async function open(variables) {
  const desk = await startDesk(variables);
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 } });
  const faults = [];
  context.on('weberror', (fault) => faults.push(fault.error().message));
  context.on(
    'request',
    (request) => request.url().startsWith('http://127.0.0.1:') || faults.push(request.url()),
  );
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  const tab = async (url = desk.url) => {
    const page = await context.newPage();
    await page.goto(url);
    return page;
  };
  return { desk, tab, page: await tab(), inspector: () => tab(`${desk.url}inspector`) };
}

const press = (page, name) => page.getByRole('button', { name, exact: true }).click();
const count = (page, selector) => () => page.locator(selector).count();
const words = (page, selector) => () => page.locator(selector).last().innerText();
const idle = (page) => page.locator('.chat:is([data-status=ready], [data-status=error])').waitFor();
const actors = (chart, state) => `.row[data-chart=${chart}][data-state=${state}]`;

async function say(page, text) {
  const sent = await page.locator('.user').count();
  await page.getByLabel('Message').fill(text);
  await press(page, 'Send');
  await page.locator('.user').nth(sent).waitFor();
}

async function askForRefund(page, orderId) {
  await say(page, `Refund ${orderId}`);
  await page.getByRole('button', { name: 'Approve' }).waitFor();
  await idle(page);
}

async function picture(page, name) {
  if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });
}

test('a chat looks up an order, and a typed ticket fills in', async () => {
  const { page, inspector } = await open();
  await expect.poll(words(page, 'header')).toMatch(/A script, not a model[^]*Stand-in sign-in/);
  await picture(page, 'empty');
  await say(page, 'Where is order A-1001?');
  await expect.poll(words(page, '.assistant')).toMatch(/Look up order A-1001[^]*Trail lantern.*delivered/);
  await idle(page);

  await page.evaluate(() => {
    const panel = document.querySelector('[aria-label=Ticket]');
    window.finals = new Set();
    new MutationObserver(() => panel.querySelector('h3') && window.finals.add(panel.dataset.final)).observe(
      panel,
      { subtree: true, childList: true, attributes: true },
    );
  });
  await press(page, 'Draft a ticket');
  await expect
    .poll(words(page, '[data-final=true]'))
    .toMatch(/Question about order A-1001[^]*normal priority/);
  expect(await page.evaluate(() => [...window.finals])).toEqual(['false', 'true']);
  await picture(page, 'ticket');
  await expect.poll(count(await inspector(), actors('run', 'settled'))).toBe(1);
});

test('Stop closes the connection to the model, and what it may have cost stays held', async () => {
  const { server, variables } = await scriptedModel([
    { text: ['Half', ' more'], stall: { afterDeltas: 1 } },
    'Still here',
  ]);
  const { page, inspector } = await open(variables);
  const watched = await inspector();
  await page.bringToFront();
  await say(page, 'Hello');
  await expect.poll(words(page, '.assistant')).toBe('Half');
  await expect.poll(count(watched, actors('stream', 'streaming'))).toBe(1);
  await press(page, 'Stop');
  expect(await server.requests[0].closed).toBe('client');
  await expect.poll(count(watched, actors('stream', 'uncertain'))).toBe(1);
  await expect.poll(count(watched, '.row[data-chart=run][data-error=cancelled]')).toBe(1);
  await say(page, 'Hello again');
  await expect.poll(words(page, '.assistant')).toBe('Still here');
  await idle(page);
  await expect.poll(words(page, '[aria-label=Budget]')).toContain('more is held');
});

test('Approve in two tabs makes one refund', async () => {
  const { page, tab, inspector } = await open();
  await askForRefund(page, 'A-1001');
  await picture(page, 'approval');
  await page.waitForFunction(() => localStorage.getItem('acme'));
  const second = await tab();
  await second.getByRole('button', { name: 'Approve' }).waitFor();
  await Promise.all([press(page, 'Approve'), press(second, 'Approve')]);
  const outcomes = () => Promise.all([page, second].map((each) => each.getByRole('log').innerText()));
  await expect
    .poll(async () =>
      (await outcomes())
        .join()
        .match(/decided already|on its way back to your card/g)
        ?.toSorted(),
    )
    .toEqual(['decided already', 'on its way back to your card']);
  await expect.poll(count(page, '[data-refund]')).toBe(1);

  const watched = await inspector();
  await expect.poll(count(watched, '.row[data-chart=run][data-error=conflict]')).toBe(1);
  // One execution asked for the approval, and one paid.
  await expect.poll(count(watched, '.row[data-chart=tool][data-name=refund_order]')).toBe(2);
});

test('an approval is honoured by a server that was restarted after the pause', async () => {
  const { desk, page } = await open();
  await askForRefund(page, 'A-1002');
  expect(await desk.stop()).toBe(0);
  await desk.start();
  await press(page, 'Approve');
  await expect.poll(words(page, '.assistant')).toContain('Done: $89.00');
  await expect.poll(count(page, '.assistant')).toBe(1);
  await expect.poll(count(page, '[data-refund="A-1002"]')).toBe(1);
});

test('an approval that found the server down can be sent again', async () => {
  const { desk, page } = await open();
  await askForRefund(page, 'A-1002');
  await desk.stop('SIGKILL');
  await press(page, 'Approve');
  await page.getByRole('alert').waitFor();
  await desk.start();
  await press(page, 'Send my answer again');
  await expect.poll(words(page, '.assistant')).toContain('Done: $89.00');
});

test("a tenant runs out of budget, and another's is untouched", async () => {
  const { page, inspector } = await open();
  await page.getByRole('combobox').selectOption('tiny');
  await say(page, 'Where is order T-2001?');
  await expect.poll(words(page, '.assistant')).toContain('is marked as shipped');
  await idle(page);
  await say(page, 'Where is order T-2001?');
  await expect.poll(words(page, '[role=alert]')).toBe('The budget for this is used up.');
  await picture(page, 'budget');
  await page.getByRole('combobox').selectOption('acme');
  await say(page, 'Where is order A-1002?');
  await expect.poll(words(page, '.assistant')).toContain('Camp stove');
  await expect.poll(count(await inspector(), '.row[data-chart=run][data-error=budget_exceeded]')).toBe(1);
});

test('an uncertain refund is reconciled, and the run goes on without paying again', async () => {
  const { page, inspector } = await open();
  await askForRefund(page, 'A-1003');
  await press(page, 'Approve');
  await expect.poll(count(page, '[data-tool=refund_order][data-state=uncertain]')).toBe(1);
  await page.getByRole('button', { name: 'Reconcile' }).waitFor();
  await picture(page, 'uncertain');
  await press(page, 'Reconcile');
  await press(page, 'Continue');
  await expect.poll(words(page, '.assistant')).toContain('Done: $219.00 is on its way back to your card.');
  await expect.poll(count(page, '[data-tool=refund_order][data-state=done]')).toBe(1);
  await expect.poll(count(page, '[data-refund]')).toBe(1);

  const watched = await inspector();
  await expect.poll(count(watched, actors('tool', 'uncertain'))).toBe(1);
  await watched.locator(actors('run', 'uncertain')).click();
  await watched.locator('[data-ledger]').waitFor();
  await picture(watched, 'inspector');
});
