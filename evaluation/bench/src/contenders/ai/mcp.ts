import { createMCPClient, type MCPClient } from '@ai-sdk/mcp';
import { mcpHeaders, mcpPath } from '../../work/mcp.js';
import type { Operation, Setup } from '../contender.js';
import { calling, listing } from '../mcp-peer.js';

const connect = ({ origin }: Setup): Promise<MCPClient> =>
  createMCPClient({ transport: { type: 'http', url: origin + mcpPath, headers: mcpHeaders } });

export const mcpCall = async (setup: Setup): Promise<Operation> => calling(setup, await connect(setup));
export const mcpList = (setup: Setup): Operation => listing(() => connect(setup));
