import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { createMcpToolHandler, createToolExecutor, defineTool } from 'sluice-ai/tools';
import { onTestFinished } from 'vitest';

export const OLD = '2025-11-25';
export const NEW = '2026-07-28';
export const RESULT = { content: [{ type: 'text', text: 'SECRET-result' }] };

export const frame = (message, id?) =>
  `${id ? `id: ${id}\n` : ''}data: ${JSON.stringify({ jsonrpc: '2.0', ...message })}\n\n`;

/** One request, with the ways to answer it. `step` is the JSON-RPC method, 'answer', 'GET' or 'DELETE'. */
function turnOf(request, response, message) {
  const send = (status, body, headers?) =>
    response
      .writeHead(status, { 'content-type': 'application/json', ...headers })
      .end(JSON.stringify({ jsonrpc: '2.0', id: message.id, ...body }));
  return {
    step: request.method === 'POST' ? (message.method ?? 'answer') : request.method,
    headers: request.headers,
    message,
    response,
    result: (result, headers?) => send(200, { result }, headers),
    error: (status, code, data?) => send(status, { error: { code, message: 'SECRET-error', data } }),
    stream: () => response.writeHead(200, { 'content-type': 'text/event-stream' }),
    cut: (text = '') => (text ? response.write(text, () => response.destroy()) : response.destroy()),
  };
}

/** A small MCP server. `script` replaces its answer to a step, and is also given the ordinary one. */
export async function mcpServer(revision, script = {}) {
  const turns = [];
  let sessions = 0;
  const ordinary = {
    'server/discover': (turn) =>
      revision === NEW ? turn.result({ supportedVersions: [NEW] }) : turn.error(400, -32000),
    initialize: (turn) => turn.result({ protocolVersion: revision }, { 'mcp-session-id': `s${++sessions}` }),
    'tools/call': (turn) => turn.result(RESULT),
    'tools/list': (turn) => turn.result({ tools: [] }),
    GET: (turn) => turn.response.writeHead(405).end(),
  };
  const server = createServer((request, response) => void serve(request, response));
  async function serve(request, response) {
    const turn = turnOf(request, response, await json(request).catch(() => ({})));
    turns.push(turn);
    server.emit(`step:${turn.step}`, turn);
    const carryOn = () => (ordinary[turn.step] ?? (() => response.writeHead(202).end()))(turn);
    (script[turn.step] ?? carryOn)(turn, carryOn);
  }
  server.keepAliveTimeout = 60_000;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const stop = () => {
    server.close();
    server.closeAllConnections();
  };
  onTestFinished(stop);
  const origin = `http://127.0.0.1:${server.address().port}`;
  return {
    stop,
    steps: () => turns.map((turn) => turn.step),
    all: (step) => turns.filter((turn) => turn.step === step),
    next: async (step) => (await once(server, `step:${step}`))[0],
    options: {
      endpoint: `${origin}/mcp`,
      allowedOrigin: origin,
      approveDestination: () => true,
      credentials: () => 'Bearer SECRET-key',
    },
  };
}

/** A server, and an executor with one tool that calls it. */
export async function rig(revision, script = {}, { sideEffect = true, ...options } = {}) {
  const server = await mcpServer(revision, script);
  const handler = createMcpToolHandler({ ...server.options, toolName: 'orders.place', ...options });
  const audit = [];
  const errors = [];
  const executor = createToolExecutor({
    authenticate: (subject) => ({ tenant: 'acme', subject }),
    audit: (event) => audit.push(event),
    onToolError: ({ error }) => errors.push(error),
    tools: [
      defineTool({
        name: 'place',
        description: '',
        schema: { type: 'object' },
        sideEffect,
        authorize: () => true,
        handler,
      }),
    ],
  });
  onTestFinished(async () => {
    await executor.close();
    await handler.close();
  });
  const call = async (args = { note: 'SECRET-argument' }, { subject = 'ann', ...rest } = {}) =>
    (await executor.session(subject)).execute('place', args, rest);
  return { server, handler, call, audit, errors };
}

/** For calling a handler with no executor around it. */
export const context = (signal = new AbortController().signal) => ({
  principal: { tenant: 'acme', subject: 'ann' },
  sideEffect: true,
  signal,
});
