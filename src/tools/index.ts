export type { Principal } from '../runtime/principal.js';
export type { Issue } from '../runtime/errors.js';
export type { EffectRecord, ExecutionQuery, UncertainExecution } from '../store/contract.js';
export { fromTool, type ToolActorEvent, type ToolActorInput } from './embed.js';
export { createToolExecutor, type ToolExecutor, type ToolExecutorOptions } from './executor.js';
export type { McpToolDescriptor, McpToolListing, SkippedMcpTool } from './mcp/descriptors.js';
export {
  createMcpToolHandler,
  type McpContent,
  type McpToolHandler,
  type McpToolHandlerOptions,
  type McpToolResult,
} from './mcp/handler.js';
export { listMcpTools, type McpListOptions } from './mcp/list.js';
export type { McpCredentials, McpDestination, McpServerOptions } from './mcp/options.js';
export {
  ToolRefusal,
  type AuditEvent,
  type OutcomeState,
  type Receipt,
  type ToolErrorReport,
  type ToolFailure,
  type ToolOutcome,
} from './outcome.js';
export {
  ToolLoopError,
  type LoopOptions,
  type LoopResult,
  type Plan,
  type Planner,
  type PlannerContext,
} from './planner.js';
export type { Finding } from './reconciliation.js';
export type { ExecuteOptions, ToolSession } from './session.js';
export { defineTool, type ExecutionMode, type Tool, type ToolContext, type ToolSpec } from './tool.js';
export type { OpenApiPlacement } from './openapi/arguments.js';
export type { OpenApiOperation } from './openapi/listing.js';
export {
  approvedOpenApiToolOperations,
  type OpenApiOptions,
  type OpenApiToolOperation,
} from './openapi/operations.js';
