import type { Row } from '../row.js';
import { agentRows } from './agent.js';
import { callRows } from './calls.js';
import { customRows } from './custom.js';
import { embeddedRows } from './embedded.js';
import { mcpRows } from './mcp.js';
import { observedRows } from './observed.js';
import { openApiRows } from './openapi.js';
import { scaleRows } from './scale.js';
import { storeRows } from './store.js';
import { storedRunRows } from './stored-runs.js';
import { streamRows } from './streams.js';
import { structuredRows } from './structured.js';
import { toolRows } from './tools.js';
import { uiRows } from './ui.js';
import { wideRows } from './wide.js';

/** The rows of one group share their processes. No row has a group's name for its id. */
export const groups: Record<string, readonly Row[]> = {
  core: [...callRows, ...streamRows, ...scaleRows],
  wide: wideRows,
  custom: customRows,
  tools: [...toolRows, ...openApiRows, ...mcpRows],
  structured: structuredRows,
  agent: agentRows,
  embedded: embeddedRows,
  store: [...storeRows, ...storedRunRows],
  observed: observedRows,
  ui: uiRows,
};
