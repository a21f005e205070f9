import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { mcpHeaders, mcpVersion } from '../work/mcp.js';
import { findOrder, offeredTools, orderTool, type OrderArguments } from '../work/tools.js';
import type { Workload } from '../workload.js';

interface McpRequest {
  readonly id: number | string;
  readonly method: string;
  readonly params: { readonly name: string; readonly arguments: OrderArguments };
}

const complete = (fields: object): string => JSON.stringify({ resultType: 'complete', ...fields });
const uncached = { ttlMs: 0, cacheScope: 'private' };
const discovery = complete({ supportedVersions: [mcpVersion], capabilities: { tools: {} }, ...uncached });

/** Makes the result of `tools/list`, which is one page. */
export function createListing(workload: Workload): () => string {
  const edition = '<edition>';
  const tools = offeredTools(workload)?.map(({ schema, ...tool }) => ({
    ...tool,
    inputSchema: { ...schema, title: edition },
  }));
  const listing = complete({ tools, ...uncached });
  return workload.newSchemas ? () => listing.replaceAll(edition, randomUUID()) : () => listing;
}

function resultOf({ method, params }: McpRequest, listing: () => string): string {
  if (method === 'server/discover') return discovery;
  if (method === 'tools/list') return listing();
  assert.deepEqual([method, params.name], ['tools/call', orderTool.name]);
  const order = findOrder(params.arguments);
  return complete({ content: [{ type: 'text', text: JSON.stringify(order) }], structuredContent: order });
}

/** Answers a discovery, a listing or a call of `orderTool`, and throws on any other request. */
export function answerMcp(
  { headers }: IncomingMessage,
  body: Buffer,
  response: ServerResponse,
  listing: () => string,
): void {
  assert.equal(headers.authorization, mcpHeaders.authorization, 'The request has no key.');
  assert.equal(headers['mcp-protocol-version'], mcpVersion, 'The request is of another revision.');
  const request = JSON.parse(body.toString()) as McpRequest;
  const reply = `{"jsonrpc":"2.0","id":${JSON.stringify(request.id)},"result":${resultOf(request, listing)}}`;
  response.setHeader('content-type', 'application/json').end(reply);
}
