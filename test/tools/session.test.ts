import { createToolExecutor } from 'sluice-ai/tools';
import { expect, test } from 'vitest';
import { ALICE, deferred, isPending, open, tool, turn } from './harness.js';

/** A host whose authentication the test ends, and which ignores its signal. */
async function slowLogin(options = {}) {
  const login = deferred();
  const authenticate = (host, signal) => (host === 'slow' ? ((login.signal = signal), login.promise) : host);
  return { login, ...(await open({}, { authenticate, ...options })) };
}

test('an executor needs authenticate', () => {
  expect(() => createToolExecutor({})).toThrow(/authenticate is required/);
});

test('a session is bound to a frozen copy of the tenant and the subject', async () => {
  const { executor } = await open({ handler: ({ principal }) => principal });
  const user = { tenant: 'beta', subject: 'bob', password: 'secret' };
  const session = await executor.session(user);
  user.tenant = 'acme';

  expect(() => (session.principal.tenant = 'acme')).toThrow(TypeError);
  expect(() => (session.principal = ALICE)).toThrow(TypeError);
  expect((await session.execute('act', ALICE)).result).toEqual({ tenant: 'beta', subject: 'bob' });
});

test.each([null, true, { tenant: 'acme' }, { tenant: '', subject: 'a' }, { tenant: 1, subject: 'a' }])(
  '%o is no principal',
  async (found) => {
    const { executor } = await open();
    await expect(executor.session(found)).rejects.toMatchObject({ code: 'unauthenticated' });
    await turn();
    expect(executor.status().sessions).toBe(1);
  },
);

test('what authenticate throws is kept beside the error', async () => {
  const { executor, login } = await slowLogin();
  const thrown = new Error('The token has expired.');
  const session = executor.session('slow');
  login.reject(thrown);
  await expect(session).rejects.toMatchObject({ code: 'unauthenticated', thrown });
});

test('sessions are bounded, and a closed one frees its place once', async () => {
  const { executor, session } = await open({}, { maxSessions: 2 });
  await executor.session(ALICE);
  await expect(executor.session(ALICE)).rejects.toMatchObject({ code: 'registry_full' });

  await session.close();
  await session.close();
  await executor.session(ALICE);
  await expect(executor.session(ALICE)).rejects.toMatchObject({ code: 'registry_full' });
});

test.each([
  ['cancelled', ({ aborter }) => aborter.abort()],
  ['timeout', ({ clock }) => clock.increment(30_000)],
  ['closed', ({ executor }) => void executor.close()],
])(
  'an authentication that ends as %s is aborted at once, and a close waits for it',
  async (code, interrupt) => {
    const { executor, clock, login } = await slowLogin();
    const aborter = new AbortController();
    const session = executor.session('slow', aborter.signal);

    interrupt({ aborter, clock, executor });
    await expect(session).rejects.toMatchObject({ code });
    expect(login.signal.aborted).toBe(true);

    const closed = executor.close();
    expect(await isPending(closed)).toBe(true);
    login.resolve(ALICE);
    await closed;
  },
);

test('an authentication that ignores its signal keeps its place until it ends', async () => {
  const { executor, clock, login } = await slowLogin({ maxSessions: 2 });
  const session = executor.session('slow');
  clock.increment(30_000);
  await expect(session).rejects.toMatchObject({ code: 'timeout' });
  await expect(executor.session(ALICE)).rejects.toMatchObject({ code: 'registry_full' });

  login.resolve(ALICE);
  await turn();
  expect((await executor.session(ALICE)).principal).toEqual(ALICE);
});

test("closing a session leaves another session's work alone", async () => {
  const work = deferred();
  const { executor, session } = await open({ handler: () => work.promise });
  const other = await executor.session(ALICE);
  const outcomes = Promise.all([session.execute('act', {}), other.execute('act', {})]);

  const closed = session[Symbol.asyncDispose]();
  work.resolve(1);
  await closed;

  expect(await outcomes).toMatchObject([{ state: 'uncertain', code: 'closed' }, { state: 'succeeded' }]);
  expect(await session.execute('act', {})).toMatchObject({ state: 'cancelled', code: 'closed' });
  expect(await other.execute('act', {})).toMatchObject({ state: 'succeeded' });
});

test.each(['executor', 'registry'])(
  'closing the %s closes the sessions, and refuses all that is new',
  async (owner) => {
    const opened = await open();
    const { executor, session } = opened;
    await opened[owner].close();

    expect(executor.status()).toEqual({ active: 0, queued: 0, sessions: 0 });
    expect(await session.execute('act', {})).toMatchObject({ state: 'cancelled', code: 'closed' });
    await expect(session.run(() => ({ tokens: 0 }))).rejects.toMatchObject({ code: 'closed' });
    await expect(executor.session(ALICE)).rejects.toMatchObject({ code: 'closed' });
    expect(() => executor.register(tool({ name: 'more' }))).toThrow(
      expect.objectContaining({ code: 'closed' }),
    );
    await session.close();
  },
);
