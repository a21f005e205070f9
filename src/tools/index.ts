export type { Principal } from '../runtime/principal.js';
export type { UncertainExecution } from '../store/contract.js';
export { fromTool, type ToolActorEvent, type ToolActorInput } from './embed.js';
export { createToolExecutor, type ToolExecutor, type ToolExecutorOptions } from './executor.js';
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
