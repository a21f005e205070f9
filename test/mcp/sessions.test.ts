import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { createMcpToolHandler } from 'sluice-ai/tools';
import { expect, onTestFinished, test, vi } from 'vitest';
import { context, mcpServer, OLD, RESULT, rig } from './rig.js';

const sessionsOf = (server, step) => server.all(step).map(({ headers }) => headers['mcp-session-id']);

test('a session is shared by one principal with one credential, and nobody else', async () => {
  const { server, call } = await rig(OLD, {}, { credentials: ({ deps }) => ({ 'X-Api-Key': deps }) });
  for (const [subject, deps] of [
    ['ann', 'k1'],
    ['ann', 'k2'],
    ['bob', 'k1'],
    ['ann', 'k1'],
  ])
    await call({}, { subject, deps });
  expect(sessionsOf(server, 'tools/call')).toEqual(['s1', 's2', 's3', 's1']);
});

test('credentials may be a Map or a Headers', async () => {
  const { server, call } = await rig(OLD, {}, { credentials: ({ deps }) => new deps([['X-Api-Key', 'k1']]) });
  for (const deps of [Map, Headers]) await call({}, { deps });
  expect(server.all('tools/call').map(({ headers }) => headers['x-api-key'])).toEqual(['k1', 'k1']);
});

test('the least recently used session is ended when the cache is full', async () => {
  const { server, call } = await rig(OLD, {}, { maxSessions: 2 });
  const deleted = server.next('DELETE');
  for (const subject of ['ann', 'bob', 'ann', 'cy']) await call({}, { subject });
  expect((await deleted).headers).toMatchObject({
    'mcp-session-id': 's2',
    authorization: 'Bearer SECRET-key',
  });
});

test('an evicted session lasts until its call is over', async () => {
  const script = { 'tools/call': (turn, carryOn) => turn.message.params.arguments.slow || carryOn() };
  const { server, call } = await rig(OLD, script, { maxSessions: 1 });
  const slow = call({ slow: true });
  const held = await server.next('tools/call');
  await call({}, { subject: 'bob' });
  expect(server.all('DELETE')).toEqual([]);
  const deleted = server.next('DELETE');
  held.result(RESULT);
  expect((await slow).state).toBe('succeeded');
  expect((await deleted).headers['mcp-session-id']).toBe('s1');
});

test('an expired session fails its call, and the next has a new one', async () => {
  const { server, call } = await rig(OLD, {
    'tools/call': (turn, carryOn) =>
      turn.headers['mcp-session-id'] === 's1' ? turn.error(404, -32001) : carryOn(),
  });
  expect([(await call()).state, (await call()).state]).toEqual(['failed', 'succeeded']);
  expect(sessionsOf(server, 'tools/call')).toEqual(['s1', 's2']);
});

test('an idle session is replaced before it is used', async () => {
  const { server, call } = await rig(OLD, {}, { sessionIdleMs: 0 });
  await call();
  await call();
  expect(sessionsOf(server, 'tools/call')).toEqual(['s1', 's2']);
});

test("one caller's abort leaves the handshake to the other", async () => {
  const { server, handler } = await rig(OLD, { initialize() {} });
  const aborter = new AbortController();
  const [first, second] = [handler(context(aborter.signal), { n: 1 }), handler(context(), { n: 2 })];
  const held = await server.next('initialize');
  aborter.abort();
  await expect(first).rejects.toMatchObject({ name: 'ToolRefusal', cause: { code: 'cancelled' } });
  held.result({ protocolVersion: OLD });
  expect(await second).toEqual(RESULT);
  expect(server.all('initialize')).toHaveLength(1);
  expect(server.all('tools/call').map(({ message }) => message.params.arguments)).toEqual([{ n: 2 }]);
});

test('a handshake that nobody waits for is dropped', async () => {
  const { server, handler } = await rig(OLD, { initialize() {} });
  const aborter = new AbortController();
  const call = handler(context(aborter.signal), {});
  const { response } = await server.next('initialize');
  const dropped = new Promise((resolve) => response.on('close', resolve));
  aborter.abort();
  await expect(call).rejects.toMatchObject({ name: 'ToolRefusal' });
  await dropped;
});

test('a handshake has its own deadline', async () => {
  const { call } = await rig(OLD, { 'server/discover'() {} }, { handshakeTimeoutMs: 1 });
  expect(await call()).toMatchObject({ state: 'failed', message: 'The MCP request timed out.' });
});

test('close cancels what is running, ends each session and refuses new calls', async () => {
  const script = {};
  const { server, call, handler } = await rig(OLD, script);
  await call({}, { subject: 'bob' });
  script['tools/call'] = () => {};
  const running = call();
  await server.next('tools/call');
  await handler.close();
  expect((await running).state).toBe('uncertain');
  expect(server.steps().slice(-3)).toEqual(['notifications/cancelled', 'DELETE', 'DELETE']);
  expect(sessionsOf(server, 'DELETE').sort()).toEqual(['s1', 's2']);
  expect(await call()).toMatchObject({ state: 'failed', message: expect.stringContaining('close()') });
});

test('an idle handler that was never closed lets the process exit', async () => {
  const { options } = await mcpServer(OLD);
  const program = `
    import { createMcpToolHandler } from 'sluice-ai/tools';
    const handler = createMcpToolHandler({
      ...${JSON.stringify(options)}, toolName: 'a', approveDestination: () => true, credentials: () => ({}),
    });
    const context = { principal: { tenant: 't', subject: 's' }, signal: new AbortController().signal };
    console.log(JSON.stringify(await handler(context, {})));`;
  const flags = ['--import', 'tsx', '--input-type=module', '-e', program];
  const { stdout } = await promisify(execFile)(process.execPath, flags, { timeout: 25_000 });
  expect(JSON.parse(stdout)).toEqual(RESULT);
});

test('close gives up after 10 s on a callback that ignores its signal', async () => {
  const { options } = await mcpServer(OLD);
  const handler = createMcpToolHandler({
    ...options,
    toolName: 'a',
    approveDestination: () => new Promise(() => {}),
  });
  void handler(context(), {});
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => vi.useRealTimers());
  const ended = vi.fn();
  const closing = handler.close().then(ended, ended);

  await vi.advanceTimersByTimeAsync(9999);
  expect(ended).not.toHaveBeenCalled();
  await vi.advanceTimersByTimeAsync(1);
  await closing;
  expect(ended.mock.calls).toMatchObject([[{ code: 'close_timeout' }]]);
});
