import { apiKey } from '../../content.js';
import { answer } from '../../work/answer.js';
import { mcpPath, mcpVersion, type McpResponse } from '../../work/mcp.js';
import { orderArguments } from '../../work/schemas.js';
import { gatheringHandler, orderCall, orderTool } from '../../work/tools.js';
import type { Operation, Setup } from '../contender.js';
import { createPost } from './post.js';

export function execute({ workload }: Setup): Operation {
  const handler = gatheringHandler(workload);
  const { input } = orderCall(1, answer(workload).join(''));
  return async (emit) => emit((await handler(orderArguments.parse(input))).note);
}

export function mcpCall(setup: Setup): Operation {
  const { name } = orderTool;
  const method = 'tools/call';
  const post = createPost(setup, mcpPath, {
    authorization: `Bearer ${apiKey}`,
    'content-type': 'application/json',
    'mcp-protocol-version': mcpVersion,
    'mcp-method': method,
    'mcp-name': name,
  });
  const { input } = orderCall(1, answer(setup.workload).join(''));
  let id = 0;
  return async (emit) => {
    const params = { name, arguments: orderArguments.parse(input) };
    const chunks: Uint8Array[] = [];
    await post(JSON.stringify({ jsonrpc: '2.0', id: ++id, method, params }), (chunk) => chunks.push(chunk));
    emit((JSON.parse(Buffer.concat(chunks).toString()) as McpResponse).result.structuredContent.note);
  };
}
