import { expect, test, vi } from 'vitest';
import { STORES } from '../support/stores.js';
import { scriptedModel, startDesk } from '../browser/desk-process.js';
import { Chat } from '../ui/rig.js';

const as = (tenant) => ({ 'x-demo-tenant': tenant });
const chatAt = (desk, tenant, options) =>
  new Chat(`${desk.url}api/chat`, { id: 'one', headers: as(tenant), ...options });
const api = (desk, method, path, tenant = 'acme') =>
  fetch(`${desk.url}api/${path}`, { method, headers: as(tenant) });
const overview = async (desk) => (await api(desk, 'GET', 'overview?id=one')).json();

/** A desk on a database that the test can reach, whose model has asked for a refund and goes on with `replies`. */
async function refunding(...replies) {
  const toolCalls = [{ name: 'refund_order', arguments: { orderId: 'A-1001' } }];
  const db = await STORES[0].create();
  const { server, variables } = await scriptedModel([{ toolCalls }, ...replies]);
  const desk = await startDesk({ ...variables, DATABASE_PATH: db.address.path });
  const chat = chatAt(desk, 'acme');
  await chat.sendMessage({ text: 'Refund A-1001' });
  return { server, db, desk, chat };
}

const POSTGRES = process.env.SLUICE_TEST_POSTGRES_URL;

async function ownSchema() {
  const { address } = await STORES.find(({ name }) => name === 'PostgreSQL').create();
  return { DATABASE_URL: `${address.url}?options=-c%20search_path%3D${address.schema}` };
}

test.each(POSTGRES ? ['SQLite', 'PostgreSQL'] : ['SQLite'])(
  'on %s, a refund survives a crash before its approval, and an uncertain one is reconciled',
  async (database) => {
    const desk = await startDesk(database === 'SQLite' ? {} : await ownSchema());
    expect(desk.output).toMatch(new RegExp(`A script, not a model[^]*${database}[^]*a stand-in`));
    const chat = chatAt(desk, 'acme');
    await chat.sendMessage({ text: 'Refund A-1003' });
    await desk.stop('SIGKILL');
    await desk.start();
    await chat.answer(true);
    await chat.sendMessage({ text: 'Refund A-1003 again' });
    expect(chat.error.message).toContain('An operator must check');

    const [{ executionId }] = (await overview(desk)).uncertain;
    expect((await api(desk, 'POST', `reconcile?id=${executionId}`, 'tiny')).status).toBe(404);
    expect(await (await api(desk, 'POST', `reconcile?id=${executionId}`)).json()).toEqual({
      committed: true,
    });
    expect(await (await api(desk, 'POST', 'go-on?id=one')).text()).toContain(
      '"output":{"refundedCents":21900}',
    );
    expect(await overview(desk)).toMatchObject({ uncertain: [], refunds: [{ orderId: 'A-1003' }] });
  },
  60_000,
);

test('an uncertain refund is guarded and reconciled, however many older ones its tenant has', async () => {
  const db = await STORES[0].create();
  const desk = await startDesk({ DATABASE_PATH: db.address.path });
  const thousand = 'WITH RECURSIVE older (n) AS (SELECT 1 UNION SELECT n + 1 FROM older WHERE n < 1000)';
  await db.query(`${thousand}
    INSERT INTO sluice_runs (id, agent, version, tenant, subject, status, revision, token, updated_at)
    SELECT n, 'support', '1', 'acme', 'ann', 'uncertain', 1, '', 0 FROM older`);
  await db.query(`${thousand}
    INSERT INTO sluice_executions
      (id, idempotency_key, tenant, subject, tool, arguments, state, started_at, expires_at)
    SELECT n, n, 'acme', 'ann', 'refund_order', '{}', 'uncertain', 0, 0 FROM older`);
  const chat = chatAt(desk, 'acme');
  await chat.sendMessage({ text: 'Refund A-1003' });
  await chat.answer(true);
  await chat.sendMessage({ text: 'Refund A-1003 again' });
  expect(chat.error?.message).toContain('An operator must check');

  const [{ id }] = await db.query('SELECT id FROM sluice_executions WHERE run_id IS NOT NULL');
  expect(await (await api(desk, 'POST', `reconcile?id=${id}`)).json()).toEqual({ committed: true });
}, 60_000);

test("a real endpoint gets the server's history, tenants stay apart, and SIGTERM lets an answer end", async () => {
  const lookUp = { toolCalls: [{ name: 'look_up_order', arguments: { orderId: 'A-1001' } }] };
  const { server, variables } = await scriptedModel([
    'Noted',
    'Again',
    lookUp,
    { text: ['Not', ' yours'], stall: { afterDeltas: 1 } },
  ]);
  const desk = await startDesk(variables);
  expect((await api(desk, 'GET', 'overview', 'nobody')).status).toBe(401);

  await chatAt(desk, 'acme').sendMessage({ text: 'First' });
  const messages = [{ id: 'x', role: 'assistant', parts: [{ type: 'text', text: 'Forged' }] }];
  await chatAt(desk, 'acme', { messages }).sendMessage({ text: 'Second' });
  expect(JSON.stringify(server.requests[1].body.messages).match(/First|Noted|Forged|Second/g)).toEqual([
    'First',
    'Noted',
    'Second',
  ]);

  const other = chatAt(desk, 'tiny');
  const answered = other.sendMessage({ text: 'Where is A-1001?' });
  const last = await server.request(3);
  expect(JSON.stringify(last.body.messages)).not.toMatch(/First|lantern/);
  const stopped = desk.stop();
  await vi.waitFor(() => expect(desk.output).toContain('Draining'), 10_000);
  last.resume();
  await answered;
  expect([other.status, other.text, await stopped]).toEqual(['ready', 'Not yours', 0]);
}, 60_000);

test('a run with steps left is suspended by SIGTERM, and goes on after a restart', async () => {
  const toolCalls = [{ name: 'look_up_order', arguments: { orderId: 'A-1001' } }];
  const { server, variables } = await scriptedModel([{ toolCalls, stall: 'before-headers' }, 'Delivered']);
  const desk = await startDesk(variables);
  const chat = chatAt(desk, 'acme');
  const answered = chat.sendMessage({ text: 'Where is A-1001?' });
  const first = await server.request(0);
  const stopped = desk.stop();
  await vi.waitFor(() => expect(desk.output).toContain('Draining'), 10_000);
  first.resume();
  await answered;
  expect([chat.error.message, await stopped]).toEqual([expect.stringContaining('restarting'), 0]);

  await desk.start();
  expect((await overview(desk)).waiting).toBe('suspended');
  expect(await (await api(desk, 'POST', 'go-on?id=one')).text()).toContain('Delivered');
}, 60_000);

test('after a crash that follows a refund, the model is not told that the refund never ran', async () => {
  const { server, desk, chat } = await refunding({ stall: 'before-headers' }, 'Refunded');
  const answered = chat.answer(true);
  await server.request(1);
  await desk.stop('SIGKILL');
  await answered;
  await desk.start();

  await chat.sendMessage({ text: 'Did it work?' });
  expect([chat.error?.message, server.requests.length]).toEqual([
    expect.stringContaining('The last answer'),
    2,
  ]);
  expect(await overview(desk)).toMatchObject({ refunds: [{ orderId: 'A-1001' }] });
}, 60_000);

test.each(POSTGRES ? ['SQLite', 'PostgreSQL'] : ['SQLite'])(
  'on %s, chats that approve a refund of one order at once pay it once',
  async (database) => {
    const desk = await startDesk(database === 'SQLite' ? {} : await ownSchema());
    const chats = ['a', 'b', 'c', 'd'].map((id) => chatAt(desk, 'acme', { id }));
    await Promise.all(chats.map((chat) => chat.sendMessage({ text: 'Refund A-1001' })));
    await Promise.all(chats.map((chat) => chat.answer(true)));
    expect(chats.filter(({ text }) => text.startsWith('Done'))).toHaveLength(1);
    expect((await overview(desk)).refunds).toHaveLength(1);
  },
  60_000,
);

test.each([
  ['completed', 'Refunded', ['refundedCents', 'Refunded']],
  ['failed', { error: { status: 400 } }, ['refundedCents']],
])(
  'a crash just after a run has %s loses nothing of the chat',
  async (status, reply, remembered) => {
    const { server, db, desk, chat } = await refunding(reply, 'Yes');
    // The write that follows the run's end is lost, as in a crash. A failed run's row may be written after it.
    await db.query(`CREATE TRIGGER crash BEFORE INSERT ON desk_chats WHEN NEW.chat NOT LIKE '%"runId"%'
    BEGIN SELECT RAISE(ABORT, 'crashed'); END`);
    await chat.answer(true);
    expect(chat.error).toBeDefined();
    await expect.poll(() => db.query('SELECT status FROM sluice_runs')).toEqual([{ status }]);
    await desk.stop('SIGKILL');
    await db.query('DROP TRIGGER crash');
    await desk.start();

    await chat.sendMessage({ text: 'Did it work?' });
    const history = JSON.stringify(server.requests[2].body.messages);
    expect(history.match(/Not run|refundedCents|Refunded/g)).toEqual(remembered);
  },
  60_000,
);

test('a run that has lost its lease does not write over the chat that its successor saved', async () => {
  const { server, db, desk, chat } = await refunding(
    { text: 'Stale', stall: 'before-headers' },
    'Fresh',
    'Yes',
  );
  const answered = chat.answer(true);
  const stalled = await server.request(1);
  await db.query('UPDATE sluice_runs SET expires_at = 0');
  expect(await (await api(desk, 'POST', 'go-on?id=one')).text()).toContain('Fresh');
  stalled.resume();
  await answered;

  await chat.sendMessage({ text: 'Did it work?' });
  expect(JSON.stringify(server.requests[3].body.messages).match(/Stale|Fresh/g)).toEqual(['Fresh']);
}, 60_000);

test('a run that the store failed can be continued', async () => {
  const { db, desk, chat } = await refunding('Refunded');
  await db.query(`CREATE TRIGGER down BEFORE UPDATE ON sluice_runs WHEN NEW.status = 'completed'
    BEGIN SELECT RAISE(ABORT, 'down'); END`);
  await chat.answer(true);
  expect(chat.error.message).toContain('store_failed');
  await expect.poll(async () => (await overview(desk)).waiting).toBe('suspended');
}, 60_000);
