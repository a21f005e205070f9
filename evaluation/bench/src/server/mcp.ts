import assert from 'node:assert/strict';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { apiKey } from '../content.js';
import type { McpRequest, McpResponse } from '../work/mcp.js';
import { findOrder, orderTool } from '../work/tools.js';

/** Answers a call of `orderTool`, and throws on any other request. */
export function answerMcp({ headers }: IncomingMessage, body: Buffer, response: ServerResponse): void {
  assert.ok(headers.authorization?.includes(apiKey), 'The request has no key.');
  const { id, method, params } = JSON.parse(body.toString()) as McpRequest;
  assert.deepEqual([method, params.name], ['tools/call', orderTool.name]);
  const order = findOrder(params.arguments);
  const content = [{ type: 'text', text: JSON.stringify(order) }];
  const reply: McpResponse = { jsonrpc: '2.0', id, result: { content, structuredContent: order } };
  response.setHeader('content-type', 'application/json').end(JSON.stringify(reply));
}
