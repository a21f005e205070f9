import * as fc from 'fast-check';
import { AiError } from 'sluice-ai';
import { createMcpToolHandler, listMcpTools, ToolRefusal } from 'sluice-ai/tools';
import { expect, test } from 'vitest';
import { context, mcpServer, NEW, OLD, RESULT } from './rig.js';

const RESULTS = {
  'server/discover': { supportedVersions: [NEW] },
  initialize: { protocolVersion: OLD, capabilities: {} },
  'tools/call': { ...RESULT, isError: false, resultType: 'complete' },
  'tools/list': {
    tools: [
      {
        name: 'a',
        description: 'b',
        annotations: {},
        inputSchema: { type: 'object', properties: { c: { type: 'string', 'x-mcp-header': 'C' } } },
      },
    ],
  },
};

const slotsOf = (value) =>
  typeof value === 'object' && value !== null
    ? Object.keys(value).flatMap((key) => [[value, key], ...slotsOf(value[key])])
    : [];

const mutations = fc.record({
  step: fc.constantFrom(...Object.keys(RESULTS)),
  status: fc.oneof(
    { weight: 6, arbitrary: fc.constant(200) },
    { weight: 1, arbitrary: fc.integer({ min: 200, max: 599 }) },
  ),
  stream: fc.boolean(),
  slot: fc.nat(),
  value: fc.option(fc.jsonValue({ maxDepth: 2 }), { nil: undefined }),
  splice: fc.option(fc.tuple(fc.nat(), fc.nat(40), fc.uint8Array({ maxLength: 4 })), { freq: 2 }),
});

function mutated(turn, { status, stream, slot, value, splice }) {
  const body =
    status < 300 ? { result: RESULTS[turn.step] } : { error: { code: -32022, data: { supported: [NEW] } } };
  const message = structuredClone({ jsonrpc: '2.0', id: turn.message.id, ...body });
  const slots = slotsOf(message);
  const [holder, key] = slots[slot % slots.length];
  if (!splice) holder[key] = value;
  const text = JSON.stringify(message);
  const bytes = [...Buffer.from(stream ? `data: ${text}\n\n` : text)];
  if (splice) bytes.splice(splice[0] % bytes.length, splice[1], ...splice[2]);
  turn.response
    .writeHead(status, { 'content-type': stream ? 'text/event-stream' : 'application/json' })
    .end(Buffer.from(bytes));
}

const kindOf = (thrown) => {
  const error = thrown instanceof ToolRefusal ? thrown.cause : thrown;
  if (!(error instanceof AiError) || error.code === 'internal' || error.code === 'timeout') throw thrown;
  return thrown.name;
};

test.each([OLD, NEW])(
  'a mutated %s reply gives a result or a typed error, and at most one call',
  async (revision) => {
    const script = {};
    const server = await mcpServer(revision, script);
    const seen = new Set();
    await fc.assert(
      fc.property(mutations, async (mutation) => {
        script[mutation.step] = (turn) => mutated(turn, mutation);
        const before = server.all('tools/call').length;
        const handler = createMcpToolHandler({ ...server.options, toolName: 'a' });
        const work = mutation.step === 'tools/list' ? listMcpTools(server.options) : handler(context(), {});
        seen.add(await work.then(() => 'result', kindOf));
        await handler.close();
        delete script[mutation.step];
        expect(server.all('tools/call').length - before).toBeLessThanOrEqual(1);
      }),
      { seed: 7, numRuns: 200 },
    );
    expect(seen).toEqual(new Set(['result', 'AiError', 'ToolRefusal']));
  },
);
