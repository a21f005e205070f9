import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { inputRequired } from '@modelcontextprotocol/server';
import { connect, LOOPBACK_ONLY } from './host.js';
import { sdkV1, sdkV2 } from './servers.js';

// The region is mirrored in base64, which a 2026 server checks against the body.
const ARGUMENTS = { a: 2, b: 3, region: ' Zürich ' };

const SERVERS = {
  'SDK 1, stateless, JSON': sdkV1({ json: true }),
  'SDK 1, stateless, SSE': sdkV1({}),
  'SDK 1, stateful, JSON': sdkV1({ stateful: true, json: true }),
  'SDK 1, stateful, SSE': sdkV1({ stateful: true }),
  'SDK 1, event store': sdkV1({ stateful: true, events: true }),
  'SDK 2, both revisions': sdkV2({}),
  'SDK 2, 2026 only, JSON': sdkV2({ legacy: 'reject' }),
  'SDK 2, 2026 only, SSE': sdkV2({ legacy: 'reject', responseMode: 'sse' }),
};

async function serve(t, listener) {
  const server = createServer(listener);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const host = await connect(`http://127.0.0.1:${server.address().port}/mcp`);
  t.after(async () => {
    await host.close();
    server.close();
    server.closeAllConnections();
  });
  return { server, host };
}

for (const [name, build] of Object.entries(SERVERS)) {
  void test(`${name}: calls succeed, and no session is left`, async (t) => {
    const sessions = new Map();
    let calls = 0;
    const { host } = await serve(
      t,
      build(() => calls++, sessions),
    );
    const outcomes = await Promise.all([1, 2, 3].map((a) => host.execute('math_add', { ...ARGUMENTS, a })));
    assert.deepEqual(
      outcomes.map(({ result }) => result?.structuredContent.sum),
      [4, 5, 6],
    );
    assert.equal(calls, 3);
    await host.close();
    assert.equal(sessions.size, 0);
  });

  void test(`${name}: a cut while the tool runs does not run it again`, async (t) => {
    let calls = 0;
    const { server, host } = await serve(
      t,
      build(async () => {
        calls++;
        // Lets a priming event reach the client first.
        await sleep(50);
        server.closeAllConnections();
        await sleep(200);
      }),
    );
    const { state } = await host.execute('math_add', ARGUMENTS);
    assert.equal(state, name.includes('event store') ? 'succeeded' : 'uncertain');
    assert.equal(calls, 1);
  });

  if (name.startsWith('SDK 1, stateless')) continue;
  void test(`${name}: a cancel reaches the tool`, { timeout: 10_000 }, async (t) => {
    const aborter = new AbortController();
    const heard = [];
    const { host } = await serve(
      t,
      build((extra) => {
        heard.push(once(extra.signal ?? extra.mcpReq.signal, 'abort'));
        aborter.abort();
        return heard[0];
      }),
    );
    assert.equal((await host.execute('math_add', ARGUMENTS, { signal: aborter.signal })).state, 'uncertain');
    assert.equal((await Promise.all(heard)).length, 1);
  });
}

void test('a 400 that follows a run of the tool is uncertain', async (t) => {
  let calls = 0;
  const statuses = [];
  const listener = sdkV2({ legacy: 'reject' })(() => {
    calls++;
    const sure = inputRequired.elicit({
      message: 'Sure?',
      requestedSchema: { type: 'object', properties: {} },
    });
    return inputRequired({ inputRequests: { sure } });
  });
  const { host } = await serve(t, (request, response) => {
    response.on('finish', () => statuses.push(response.statusCode));
    void listener(request, response);
  });
  const { state } = await host.execute('math_add', ARGUMENTS);
  assert.deepEqual([state, calls, statuses.at(-1)], ['uncertain', 1, 400]);
});

void test('server-everything: its tools are listed and called', async (t) => {
  const entry = new URL(
    'node_modules/@modelcontextprotocol/server-everything/dist/index.js',
    import.meta.url,
  );
  // It has a tool that shows its environment, so it gets none of ours.
  const child = fork(entry, ['streamableHttp'], {
    execArgv: LOOPBACK_ONLY,
    env: { PORT: '0' },
    stdio: 'ignore',
  });
  t.after(() => child.kill());
  const [{ address, port }] = await once(child, 'message');
  assert.equal(address, '127.0.0.1');

  const host = await connect(`http://${address}:${port}/mcp`);
  t.diagnostic(`${host.tools.length} tools, and skipped: ${JSON.stringify(host.skipped)}`);
  assert.deepEqual(
    host.skipped.map(({ toolName }) => toolName),
    ['simulate-research-query'],
  );
  for (const [name, args, expected] of [
    ['echo', { message: 'héllo' }, /héllo/],
    ['get-sum', { a: 2, b: 3 }, /is 5/],
    ['get-tiny-image', {}, /"type":"image"/],
    ['get-structured-content', { location: 'Chicago' }, /"structuredContent":\{"temperature"/],
    ['get-resource-links', { count: 2 }, /"type":"resource_link"/],
    ['trigger-long-running-operation', { duration: 0.2, steps: 2 }, /completed/],
  ]) {
    const outcome = await host.execute(name, args);
    assert.match(JSON.stringify(outcome), expected);
    assert.equal(outcome.state, 'succeeded');
  }
  await host.close();
});
