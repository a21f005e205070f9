import { apiKey } from '../content.js';
import type { Order } from './tools.js';

export const mcpPath = '/mcp';
/** The revision that has no handshake, so that a call is one request. */
export const mcpVersion = '2026-07-28';
export const mcpHeaders = { authorization: `Bearer ${apiKey}` };

export interface McpListing {
  readonly tools: readonly { readonly name: string; readonly inputSchema: object }[];
}

/** The part of the answer that the result of a `tools/call` carries. */
export const noteIn = (result: unknown): string =>
  (result as { structuredContent: Order }).structuredContent.note;
