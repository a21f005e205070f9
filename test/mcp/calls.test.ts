import { inspect } from 'node:util';
import { gzipSync } from 'node:zlib';
import { createMcpToolHandler } from 'sluice-ai/tools';
import { Agent } from 'undici';
import { describe, expect, test } from 'vitest';
import { context, frame, mcpServer, NEW, OLD, RESULT, rig } from './rig.js';

const note = frame({ method: 'notifications/progress' });
const primed = 'id: e1\nretry: 0\ndata: \n\n';

describe('revisions', () => {
  test('a 2026 server gets a probe and then the call, with its metadata', async () => {
    const { server, call } = await rig(NEW);
    expect(await call()).toMatchObject({ state: 'succeeded', result: RESULT });
    expect(server.steps()).toEqual(['server/discover', 'tools/call']);
    const [{ headers, message }] = server.all('tools/call');
    expect(headers).toMatchObject({
      'mcp-protocol-version': NEW,
      'mcp-method': 'tools/call',
      'mcp-name': 'orders.place',
      authorization: 'Bearer SECRET-key',
    });
    expect(message.params._meta['io.modelcontextprotocol/protocolVersion']).toBe(NEW);
  });

  test.each([OLD, '2025-06-18', '2025-03-26', '2024-11-05'])(
    'a server may negotiate %s',
    async (revision) => {
      const { server, call } = await rig(revision);
      expect((await call()).state).toBe('succeeded');
      expect(server.steps()).toEqual([
        'server/discover',
        'initialize',
        'notifications/initialized',
        'tools/call',
      ]);
      expect(server.all('tools/call')[0].headers).toMatchObject({
        'mcp-protocol-version': revision,
        'mcp-session-id': 's1',
      });
    },
  );

  test('an unknown revision is refused, and its session ended', async () => {
    const { server, call, handler } = await rig('1999-01-01');
    expect(await call()).toMatchObject({
      state: 'failed',
      message: expect.stringContaining('none of the revisions'),
    });
    await handler.close();
    expect(server.steps()).toEqual(['server/discover', 'initialize', 'DELETE']);
  });

  test.each([
    [NEW, 'tools/call'],
    [OLD, 'initialize'],
  ])('pinning %s skips the probe', async (protocolVersion, first) => {
    const { server, call } = await rig(protocolVersion, {}, { protocolVersion });
    expect((await call()).state).toBe('succeeded');
    expect(server.steps()[0]).toBe(first);
  });
});

describe.each([
  ['undici', {}],
  ['fetch', { fetch }],
])('over %s', (_name, transport) => {
  test.each(['server/discover', 'initialize', 'notifications/initialized'])(
    'a cut at %s is failed, and the next call starts afresh',
    async (step) => {
      const script = { [step]: (turn) => turn.cut() };
      const { server, call } = await rig(OLD, script, transport);
      expect((await call()).state).toBe('failed');
      expect(server.all('tools/call')).toHaveLength(0);
      delete script[step];
      expect((await call()).state).toBe('succeeded');
    },
  );

  test('a refused connection is failed, even for the call itself', async () => {
    const { server, call } = await rig(NEW, {}, { ...transport, protocolVersion: NEW });
    server.stop();
    expect(await call()).toMatchObject({ state: 'failed', message: expect.stringContaining('ECONNREFUSED') });
  });

  const redirect = (status) => (turn) => turn.response.writeHead(status, { location: '/mcp' }).end();
  const endings = [
    ['a cut before the head', 'uncertain', (turn) => turn.cut()],
    [
      'a cut inside JSON',
      'uncertain',
      (turn) => turn.response.setHeader('content-type', 'application/json') && turn.cut('{"jsonrpc":'),
    ],
    ['a cut between frames', 'uncertain', (turn) => turn.stream() && turn.cut(note)],
    ['a cut after priming', 'uncertain', (turn) => turn.stream() && turn.cut(primed)],
    [
      'a cut inside the response',
      'uncertain',
      (turn) => turn.stream() && turn.cut(frame({ id: turn.message.id, result: RESULT }).slice(0, -5)),
    ],
    [
      'a cut after the response',
      'succeeded',
      (turn) => turn.stream() && turn.cut(frame({ id: turn.message.id, result: RESULT })),
    ],
    [
      'a stream left open after the response',
      'succeeded',
      (turn) => turn.stream().write(frame({ id: turn.message.id, result: RESULT })),
    ],
    [
      'a response to another request',
      'uncertain',
      (turn) => turn.stream().end(frame({ id: 99, result: RESULT })),
    ],
    ['202', 'uncertain', (turn) => turn.response.writeHead(202).end()],
    ['303', 'uncertain', redirect(303)],
    ['307', 'failed', redirect(307)],
    ['400 for a header mismatch', 'failed', (turn) => turn.error(400, -32020)],
    ['400 for a missing capability', 'uncertain', (turn) => turn.error(400, -32021)],
    ['401', 'failed', (turn) => turn.error(401, -32001)],
    ['404', 'failed', (turn) => turn.error(404, -32001)],
    ['408', 'uncertain', (turn) => turn.error(408, -32000)],
    ['429', 'failed', (turn) => turn.error(429, -32000)],
    ['500', 'uncertain', (turn) => turn.error(500, -32603)],
    ['a JSON-RPC error', 'uncertain', (turn) => turn.error(200, -32602)],
    [
      'input_required',
      'uncertain',
      (turn) => turn.result({ resultType: 'input_required', requestState: 'SECRET-state' }),
    ],
    ['isError', 'uncertain', (turn) => turn.result({ ...RESULT, isError: true })],
  ];
  describe.each([OLD, NEW])('in %s', (revision) => {
    test.each(endings)('%s is %s, with one call sent and nothing leaked', async (_ending, state, answer) => {
      const { server, call, audit, errors } = await rig(revision, { 'tools/call': answer }, transport);
      const { result: _result, ...outcome } = await call();
      expect(outcome.state).toBe(state);
      expect(server.all('tools/call')).toHaveLength(1);
      expect(errors.map((error) => error.effect)).toEqual(
        { succeeded: [], failed: ['known'], uncertain: ['unknown'] }[state],
      );
      expect(inspect([outcome, audit, errors], { depth: null })).not.toMatch(/SECRET|127\.0\.0\.1/);
    });
  });
});

describe('isError', () => {
  const script = { 'tools/call': (turn) => turn.result({ ...RESULT, isError: true }) };

  test('is failed for a tool with no side effect, without quoting the result', async () => {
    const { call } = await rig(NEW, script, { sideEffect: false });
    expect(await call()).toMatchObject({ state: 'failed', message: 'The MCP tool reported an error.' });
  });

  test('is failed where the host vouches for it', async () => {
    const { call } = await rig(NEW, script, {
      readRefusal: (_context, { content }) => `No: ${content.length}`,
    });
    expect(await call()).toMatchObject({ state: 'failed', message: 'No: 1' });
  });

  test('leaves the result in thrown', async () => {
    const { call, errors } = await rig(NEW, script);
    await call();
    expect(errors[0].thrown).toEqual(RESULT);
  });
});

describe('streams', () => {
  test('a broken 2025 stream is resumed from its last event', async () => {
    const { server, call } = await rig(OLD, {
      'tools/call': (turn) => turn.stream() && turn.cut(primed),
      GET: (turn) => {
        const { id } = server.all('tools/call')[0].message;
        turn
          .stream()
          .end(
            turn.headers['last-event-id'] === 'e1'
              ? frame({ method: 'x' }, 'e2')
              : frame({ id, result: RESULT }),
          );
      },
    });
    expect((await call()).state).toBe('succeeded');
    expect(server.all('GET').map(({ headers }) => headers['last-event-id'])).toEqual(['e1', 'e2']);
    expect(server.all('tools/call')).toHaveLength(1);
  });

  test.each([
    [OLD, 3],
    [NEW, 0],
  ])('%s gives up after %i resumptions that bring nothing', async (revision, gets) => {
    const { server, call } = await rig(revision, {
      'tools/call': (turn) => turn.stream().end(primed),
      GET: (turn) => turn.stream().end(),
    });
    expect((await call()).state).toBe('uncertain');
    expect(server.all('GET')).toHaveLength(gets);
  });

  test('a ping is answered, and any other request declined', async () => {
    const { server, call } = await rig(OLD, {
      'tools/call': (turn) =>
        turn
          .stream()
          .write(
            frame({ id: 'a', method: 'ping' }) +
              frame({ id: turn.message.id, method: 'sampling/createMessage' }),
          ),
      answer: (turn, carryOn) => {
        carryOn();
        if (turn.message.error)
          server.all('tools/call')[0].response.end(frame({ id: turn.message.id, result: RESULT }));
      },
    });
    expect((await call()).state).toBe('succeeded');
    expect(server.all('answer').map(({ message }) => message.result ?? message.error.code)).toEqual([
      {},
      -32601,
    ]);
  });

  test.each([
    [OLD, 1],
    [NEW, 0],
  ])('a cancel in %s closes the stream, and sends %i notifications', async (revision, notices) => {
    const { server, call, handler } = await rig(revision, {
      'tools/call': (turn) => turn.stream().write(note),
    });
    const aborter = new AbortController();
    const outcome = call({}, { signal: aborter.signal });
    const { message, response } = await server.next('tools/call');
    aborter.abort();
    await new Promise((resolve) => response.on('close', resolve));
    expect((await outcome).state).toBe('uncertain');
    await handler.close();
    expect(server.all('notifications/cancelled').map((turn) => turn.message.params.requestId)).toEqual(
      Array(notices).fill(message.id),
    );
  });
});

test.each([
  [
    'maxResponseBytes',
    { maxResponseBytes: 1000 },
    (turn) => turn.result({ content: [], pad: 'x'.repeat(1000) }),
  ],
  [
    'maxResponseBytes',
    {},
    (turn) =>
      turn.response
        .writeHead(200, { 'content-type': 'application/json', 'content-encoding': 'gzip' })
        .end(gzipSync(' '.repeat(5 * 2 ** 20))),
  ],
  ['maxResponseBytes', { maxResponseBytes: 1000 }, (turn) => turn.stream().write(': wait\n'.repeat(200))],
  ['maxFrames', { maxFrames: 5 }, (turn) => turn.stream().write(note.repeat(6))],
  [
    'nested over 64',
    {},
    (turn) => turn.result({ structuredContent: JSON.parse('['.repeat(70) + ']'.repeat(70)) }),
  ],
  ['over 50 values', { maxJsonNodes: 50 }, (turn) => turn.result({ structuredContent: Array(60).fill(0) })],
])('a reply past a bound is cut off (%s)', async (cause, options, answer) => {
  const { call, errors } = await rig(NEW, { 'tools/call': answer }, options);
  expect((await call()).state).toBe('uncertain');
  expect(errors).toMatchObject([{ code: 'reply_too_large', message: expect.stringContaining(cause) }]);
});

describe("the host's options", () => {
  const fail = () => Promise.reject(new Error('SECRET-exception'));

  test('both callbacks run before each call, with its context', async () => {
    const asked = [];
    const { call } = await rig(
      OLD,
      {},
      {
        approveDestination: ({ executionId }, { toolName }) => asked.push(`${toolName} ${executionId}`) > 0,
        credentials: ({ principal }) => asked.push(principal.subject) && {},
      },
    );
    const ids = [(await call()).executionId, (await call()).executionId];
    expect(asked).toEqual(ids.flatMap((id) => [`orders.place ${id}`, 'ann']));
  });

  test.each([
    { approveDestination: () => 'yes' },
    { approveDestination: fail },
    { credentials: fail },
    { credentials: () => undefined },
    { credentials: () => 'SECRET\r\nx: y' },
    { credentials: () => ({ 'Mcp-Session-Id': 'SECRET' }) },
    { maxArgumentBytes: 5 },
  ])('nothing is sent or leaked after a refusal (%#)', async (options) => {
    const { server, handler } = await rig(OLD, {}, options);
    const error = await handler(context(), { note: 'SECRET' }).catch((thrown) => thrown);
    expect(error.name).toBe('ToolRefusal');
    expect(inspect(error, { depth: null })).not.toContain('SECRET');
    expect(server.steps()).toEqual([]);
  });

  test.each([
    ['allowedOrigin', { allowedOrigin: 'http://127.0.0.1:1' }],
    ['endpoint', { endpoint: 'ftp://127.0.0.1/mcp' }],
    ['credentials', { credentials: undefined }],
    ['approveDestination', { approveDestination: undefined }],
    ['toolName', { toolName: '' }],
  ])('a bad %s is named at construction', async (name, bad) => {
    const { options } = await mcpServer(NEW);
    expect(() => createMcpToolHandler({ ...options, toolName: 'a', ...bad })).toThrow(`options.${name} `);
  });

  test('a dispatcher is borrowed', async () => {
    const dispatcher = new Agent();
    const { call, handler } = await rig(OLD, {}, { dispatcher });
    expect((await call()).state).toBe('succeeded');
    await handler.close();
    expect([dispatcher.closed, dispatcher.destroyed]).toEqual([false, false]);
    await dispatcher.close();
  });

  test('marked arguments are mirrored in headers, encoded where they must be', async () => {
    const mark = (name, type = 'string') => ({ type, 'x-mcp-header': name });
    const properties = {
      a: mark('A'),
      b: mark('B'),
      c: mark('C'),
      d: mark('D'),
      constructor: mark('E'),
      in: { properties: { n: mark('N', 'integer') } },
    };
    const { server, call } = await rig(NEW, {}, { toolName: 'é', schema: { type: 'object', properties } });
    await call({ a: 'us west', b: ' x\n', c: '=?base64?eA==?=', d: null, in: { n: 7 } });
    const headers = Object.entries(server.all('tools/call')[0].headers).filter(([name]) =>
      /^mcp-(param|name)/.test(name),
    );
    expect(Object.fromEntries(headers)).toEqual({
      'mcp-name': '=?base64?w6k=?=',
      'mcp-param-a': 'us west',
      'mcp-param-b': '=?base64?IHgK?=',
      'mcp-param-c': `=?base64?${btoa('=?base64?eA==?=')}?=`,
      'mcp-param-n': '7',
    });
  });
});

test.each(['credentials', 'approveDestination'])(
  'what %s throws reaches onToolError, and no outcome',
  async (name) => {
    const exception = new Error('SECRET-vault');
    const { call, errors } = await rig(OLD, {}, { [name]: () => Promise.reject(exception) });
    const outcome = await call();

    expect(outcome.state).toBe('failed');
    expect(inspect(outcome, { showHidden: true })).not.toContain('SECRET');
    expect(errors.map(({ code, thrown }) => [code, thrown])).toEqual([['callback_failed', exception]]);
  },
);
