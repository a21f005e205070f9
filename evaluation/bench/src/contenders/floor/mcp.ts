import { mcpHeaders, mcpPath, mcpVersion, type McpListing } from '../../work/mcp.js';
import { orderTool } from '../../work/tools.js';
import type { Operation, Setup } from '../contender.js';
import { calling, listing, type McpClient } from '../mcp-peer.js';
import { createPost, postForJson } from './post.js';

function requester<Result>(
  setup: Setup,
  method: string,
  headers?: object,
): (params?: object) => Promise<Result> {
  const post = createPost(setup, mcpPath, {
    ...mcpHeaders,
    'content-type': 'application/json',
    'mcp-protocol-version': mcpVersion,
    'mcp-method': method,
    ...headers,
  });
  let id = 0;
  return async (params) =>
    (await postForJson<{ result: Result }>(post, { jsonrpc: '2.0', id: ++id, method, params })).result;
}

const createClient = (setup: Setup): McpClient => ({
  callTool: requester(setup, 'tools/call', { 'mcp-name': orderTool.name }),
  listTools: requester<McpListing>(setup, 'tools/list'),
  close: () => {},
});

export const mcpCall = (setup: Setup): Operation => calling(setup, createClient(setup));

export function mcpList(setup: Setup): Operation {
  const discover = requester(setup, 'server/discover');
  const client = createClient(setup);
  return listing(() => discover().then(() => client));
}
