import { randomUUID } from 'node:crypto';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { InMemoryEventStore } from '@modelcontextprotocol/sdk/examples/shared/inMemoryEventStore.js';
import { McpServer as ServerV1 } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { createMcpHandler, McpServer as ServerV2 } from '@modelcontextprotocol/server';
import { z } from 'zod';

/* Each function gives a request listener whose one tool, `math.add`, awaits `onCall`, which may give a result of its own. */

const INFO = { name: 'adder', version: '1.0.0' };
const inputSchema = z.object({
  a: z.number(),
  b: z.number(),
  region: z.string().meta({ 'x-mcp-header': 'Region' }),
});

function withTool(server, onCall) {
  server.registerTool('math.add', { inputSchema }, async ({ a, b }, extra) => {
    const instead = await onCall(extra);
    if (instead?.resultType) return instead;
    return { content: [{ type: 'text', text: String(a + b) }], structuredContent: { sum: a + b } };
  });
  return server;
}

export const sdkV1 =
  ({ stateful, json, events }) =>
  (onCall, sessions = new Map()) =>
  async (request, response) => {
    let transport = sessions.get(request.headers['mcp-session-id']);
    if (!transport) {
      transport = new StreamableHTTPServerTransport({
        sessionIdGenerator: stateful ? randomUUID : undefined,
        enableJsonResponse: json,
        ...(events && { eventStore: new InMemoryEventStore(), retryInterval: 50 }),
        onsessioninitialized: (id) => void sessions.set(id, transport),
        onsessionclosed: (id) => void sessions.delete(id),
      });
      await withTool(new ServerV1(INFO), onCall).connect(transport);
    }
    await transport.handleRequest(request, response);
  };

export const sdkV2 = (options) => (onCall) =>
  toNodeHandler(createMcpHandler(() => withTool(new ServerV2(INFO), onCall), options));
