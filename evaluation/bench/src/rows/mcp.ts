import { usualTarget, type Row } from '../row.js';
import type { Workload } from '../workload.js';
import { execution } from './tools.js';

function row(id: string, title: string, workload: Workload): Row {
  return {
    id,
    title,
    metric: 'cpu',
    workload,
    target: usualTarget,
    contenders: ['sluice', 'mcp', 'ai', 'floor'],
  };
}

const listing: Workload = { operation: 'mcpList', atOnce: 4, warmUp: 2000, tools: 5 };

export const mcpRows: readonly Row[] = [
  row('mcp', 'Execution of an MCP tool', { ...execution, operation: 'mcpCall', warmUp: 15_000 }),
  row('mcp-list', 'Listing 5 MCP tools', listing),
  row('mcp-long-list', 'Listing 200 MCP tools', { ...listing, warmUp: 100, tools: 200 }),
  // Last of its group, because it fills the cache of compiled schemas.
  row('mcp-new-list', 'Listing 5 MCP tools whose schemas are new', { ...listing, newSchemas: true }),
];
