import { createMcpToolHandler, defineTool, listMcpTools, type McpServerOptions } from 'sluice-ai/tools';
import { answer } from '../../work/answer.js';
import { mcpHeaders, mcpPath, mcpVersion, noteIn } from '../../work/mcp.js';
import { orderCall, orderTool, signature } from '../../work/tools.js';
import type { Operation, Setup } from '../contender.js';
import { orderSpec, resultOf, sessionWith } from './tools.js';

const serverAt = ({ origin }: Setup): McpServerOptions<unknown> => ({
  endpoint: origin + mcpPath,
  allowedOrigin: origin,
  approveDestination: () => true,
  credentials: () => mcpHeaders.authorization,
});

export async function mcpCall(setup: Setup): Promise<Operation> {
  const { name } = orderTool;
  const handler = createMcpToolHandler({ ...serverAt(setup), protocolVersion: mcpVersion, toolName: name });
  const session = await sessionWith(setup, defineTool({ ...orderSpec, handler: setup.own(handler) }));
  const { input } = orderCall(1, answer(setup.workload).join(''));
  return async (emit) => emit(noteIn(resultOf(await session.execute(name, input))));
}

export function mcpList(setup: Setup): Operation {
  const server = serverAt(setup);
  return async (emit) => {
    for (const { name, schema } of (await listMcpTools(server)).tools) emit(signature(name, schema));
  };
}
