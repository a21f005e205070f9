import type { Order, OrderArguments } from './tools.js';

export const mcpPath = '/mcp';
/** The revision that has no handshake, so that every request is a call. */
export const mcpVersion = '2026-07-28';

export interface McpRequest {
  readonly id: number;
  readonly method: string;
  readonly params: { readonly name: string; readonly arguments: OrderArguments };
}

export interface McpResponse {
  readonly jsonrpc: '2.0';
  readonly id: number;
  readonly result: { readonly content: readonly object[]; readonly structuredContent: Order };
}
