import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { mcpHeaders, mcpPath, mcpVersion } from '../../work/mcp.js';
import type { Operation, Setup } from '../contender.js';
import { calling, listing } from '../mcp-peer.js';

async function connect({ origin }: Setup): Promise<Client> {
  const client = new Client(
    { name: 'bench', version: '1.0.0' },
    { versionNegotiation: { mode: { pin: mcpVersion } } },
  );
  await client.connect(
    new StreamableHTTPClientTransport(new URL(mcpPath, origin), { requestInit: { headers: mcpHeaders } }),
  );
  return client;
}

export const mcpCall = async (setup: Setup): Promise<Operation> => calling(setup, await connect(setup));
export const mcpList = (setup: Setup): Operation => listing(() => connect(setup));
