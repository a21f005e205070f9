import { createMcpToolHandler, createToolExecutor, defineTool, listMcpTools } from 'sluice-ai/tools';
import { expect, test } from 'vitest';
import { mcpServer, NEW, OLD } from './rig.js';

const tool = (name, properties = {}, rest = {}) => ({
  name,
  inputSchema: { type: 'object', properties },
  ...rest,
});

async function listing(tools, options = {}) {
  const server = await mcpServer(NEW, { 'tools/list': (turn) => turn.result({ tools }) });
  return { server, ...(await listMcpTools({ ...server.options, ...options })) };
}

test('every page is read, an empty cursor too, and the session is ended', async () => {
  const server = await mcpServer(OLD, {
    'tools/list': (turn) =>
      turn.result(
        turn.message.params.cursor === '' ? { tools: [tool('b')] } : { tools: [tool('a')], nextCursor: '' },
      ),
  });
  const { tools } = await listMcpTools(server.options);
  expect(tools.map(({ name }) => name)).toEqual(['a', 'b']);
  expect(server.steps().at(-1)).toBe('DELETE');
});

test('a descriptor is frozen, and spreads into a tool that calls the server by its own name', async () => {
  const { server, tools } = await listing([tool('orders.place', { n: { type: 'integer' } })]);
  const [descriptor] = tools;
  expect([tools, descriptor, descriptor.schema.properties.n].every(Object.isFrozen)).toBe(true);
  const handler = createMcpToolHandler({ ...server.options, toolName: descriptor.toolName });
  const executor = createToolExecutor({
    authenticate: () => ({ tenant: 't', subject: 's' }),
    tools: [defineTool({ ...descriptor, sideEffect: true, authorize: () => true, handler })],
  });
  const session = await executor.session();
  expect((await session.execute('orders_place', { n: 'one' })).state).toBe('invalid');
  expect((await session.execute('orders_place', { n: 1 })).state).toBe('succeeded');
  expect(server.all('tools/call').map(({ message }) => message.params.name)).toEqual(['orders.place']);
  await handler.close();
});

test('names are made valid and kept apart, and descriptions are cut', async () => {
  const names = ['a.b', 'a_b', '1st', 'x'.repeat(100), 'x'.repeat(101)];
  const { tools } = await listing(
    names.map((name) => tool(name, {}, { description: 'abc😀' })),
    { maxDescriptionLength: 4 },
  );
  expect(tools.map(({ toolName }) => toolName)).toEqual(names);
  expect(new Set(tools.map(({ name }) => name)).size).toBe(5);
  for (const { name } of tools) expect(name).toMatch(/^[A-Za-z_][\w-]{0,63}$/);
  expect(tools[1]).toMatchObject({ name: 'a_b', description: 'abc' });
});

test.each([
  ['must be an object', null],
  ['name must be', tool('')],
  ['earlier tool', tool('good')],
  ['inputSchema must be an object', { name: 'bad' }],
  ['must describe an object', { name: 'bad', inputSchema: { type: 'string' } }],
  ['inputSchema', tool('bad', { a: { $ref: 'http://127.0.0.1:1/schema' } })],
  ['as a task', tool('bad', {}, { execution: { taskSupport: 'required' } })],
  ['not a string, an integer', tool('bad', { a: { type: 'number', 'x-mcp-header': 'A' } })],
  ["header's name", tool('bad', { a: { type: 'string', 'x-mcp-header': 'A B' } })],
  [
    'twice',
    tool('bad', { a: { type: 'string', 'x-mcp-header': 'A' }, b: { type: 'string', 'x-mcp-header': 'a' } }),
  ],
  ['properties alone', tool('bad', { a: { items: { type: 'string', 'x-mcp-header': 'A' } } })],
])('an unusable tool is left out, with its reason (%s)', async (reason, bad) => {
  const { tools, skipped } = await listing([tool('good'), bad, tool('also')]);
  expect(tools.map(({ name }) => name)).toEqual(['good', 'also']);
  expect(skipped).toEqual([{ toolName: bad?.name || undefined, reason: expect.stringContaining(reason) }]);
});

test('a schema with a number out of range is left out, and is not taken for one with null there', async () => {
  const tools = [tool('none', { n: { const: null } }), tool('vast', { n: { const: 'VAST' } })];
  const server = await mcpServer(NEW, {
    'tools/list': ({ message, response }) =>
      response
        .writeHead(200, { 'content-type': 'application/json' })
        .end(
          JSON.stringify({ jsonrpc: '2.0', id: message.id, result: { tools } }).replace('"VAST"', '1e999'),
        ),
  });

  expect((await listMcpTools(server.options)).skipped).toEqual([
    { toolName: 'vast', reason: expect.stringMatching(/properties\.n\.const must be .* a finite number/) },
  ]);
});

test('a tool whose schema has changed since the last listing is checked again', async () => {
  const editions = [{ type: 'string' }, { type: 'integer' }, { type: 'text' }, { type: 'string' }];
  const server = await mcpServer(NEW, {
    'tools/list': (turn) => turn.result({ tools: [tool('changing', { n: editions.shift() })] }),
  });
  const listed = async () => (await listMcpTools(server.options)).tools[0]?.schema.properties.n.type;
  const types = [await listed(), await listed(), await listed(), await listed()];
  expect(types).toEqual(['string', 'integer', undefined, 'string']);
});

test.each([
  ['maxPages', 3],
  ['maxTools', 3],
  ['maxListBytes', 500],
])('an endless listing stops at %s', async (option, bound) => {
  const server = await mcpServer(OLD, {
    'tools/list': (turn) => turn.result({ tools: [tool('a')], nextCursor: 'more' }),
  });
  await expect(listMcpTools({ ...server.options, [option]: bound })).rejects.toMatchObject({
    code: 'reply_too_large',
    message: expect.stringContaining(option),
  });
  expect(server.steps().at(-1)).toBe('DELETE');
});

test('a listing needs approval, and ends at its deadline or signal', async () => {
  const server = await mcpServer(NEW, { 'tools/list'() {} });
  const list = (options) => listMcpTools({ ...server.options, ...options }).catch(({ code }) => code);
  expect(await list({ approveDestination: () => false })).toBe('unauthorized');
  expect(await list({ signal: AbortSignal.abort() })).toBe('cancelled');
  expect(server.steps()).toEqual([]);
  expect(await list({ timeoutMs: 1 })).toBe('timeout');
  expect(await list({ timeoutMs: 1, fetch: () => new Promise(() => {}) })).toBe('timeout');
});

test('a listing can be cancelled while its schemas are being compiled', async () => {
  const aborter = new AbortController();
  const tools = Array.from({ length: 1000 }, (_, at) =>
    tool(`t${at}`, { [`unseen${at}`]: { contains: {} } }),
  );
  const abortAfter = (turns) => (turns === 0 ? aborter.abort() : setImmediate(abortAfter, turns - 1));
  const server = await mcpServer(NEW, {
    'tools/list': (turn) => turn.result({ tools }).on('finish', () => abortAfter(20)),
  });
  await expect(listMcpTools({ ...server.options, signal: aborter.signal })).rejects.toMatchObject({
    code: 'cancelled',
  });
});

test('a tool whose schema is too large is skipped, and the rest are kept', async () => {
  const properties = Object.fromEntries(Array.from({ length: 16_000 }, (_, at) => [`p${at}`, {}]));
  const { tools, skipped } = await listing([tool('vast', properties), tool('small')]);
  expect(tools.map(({ name }) => name)).toEqual(['small']);
  expect(skipped).toEqual([{ toolName: 'vast', reason: expect.stringContaining('over 5000 schemas') }]);
});

const BACKTRACKS = '^(a+)+$';
const ALMOST = `${'a'.repeat(64)}!`;

test.each([
  ['pattern', { pattern: BACKTRACKS }, ALMOST, 'aaa'],
  ['row of repeats', { pattern: `^${'a*'.repeat(20)}$` }, ALMOST, 'aaa'],
  ['counted group', { pattern: String.raw`^([a]+){20}$` }, ALMOST, 'a'.repeat(20)],
  ['unanchored pattern', { pattern: 'a+$' }, ALMOST.padStart(200_000, 'a'), 'aaa'],
  ['negated pattern', { not: { pattern: BACKTRACKS } }, ALMOST, 'b'],
  ['patternProperties', { patternProperties: { [BACKTRACKS]: false } }, { [ALMOST]: 1 }, { b: 1 }],
  ['pattern after another fault', { maxLength: 3, pattern: BACKTRACKS }, ALMOST, 'aaa'],
])(
  "a server's %s that backtracks is cut short, and the tool stays usable",
  async (_what, schema, slow, good) => {
    const { tools } = await listing([tool('find', { text: schema })]);
    const executor = createToolExecutor({
      authenticate: () => ({ tenant: 't', subject: 's' }),
      tools: [defineTool({ ...tools[0], sideEffect: false, authorize: () => true, handler: () => {} })],
    });
    const session = await executor.session();
    const { state, issues } = await session.execute('find', { text: slow });

    expect([state, issues]).toEqual([
      'invalid',
      [{ path: '$', message: expect.stringContaining('too long to check') }],
    ]);
    expect((await session.execute('find', { text: good })).state).toBe('succeeded');
  },
);
