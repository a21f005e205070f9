// The operations of any MCP client that has the protocol's own methods: both peers, and the floor.
import { answer } from '../work/answer.js';
import { noteIn, type McpListing } from '../work/mcp.js';
import { orderArguments } from '../work/schemas.js';
import { orderCall, orderTool, signature } from '../work/tools.js';
import type { Operation, Setup } from './contender.js';

export interface McpClient {
  callTool(call: { name: string; arguments: Record<string, unknown> }): Promise<unknown>;
  listTools(): Promise<McpListing>;
  close(): unknown;
}

export function calling({ workload, own }: Setup, client: McpClient): Operation {
  own(client);
  const { input } = orderCall(1, answer(workload).join(''));
  return async (emit) =>
    emit(noteIn(await client.callTool({ name: orderTool.name, arguments: orderArguments.parse(input) })));
}

/** Each listing has a client of its own, as each call of `listMcpTools` has. */
export function listing(connect: () => Promise<McpClient>): Operation {
  return async (emit) => {
    const client = await connect();
    const { tools } = await client.listTools();
    await client.close();
    for (const { name, inputSchema } of tools) emit(signature(name, inputSchema));
  };
}
