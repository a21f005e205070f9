export type { RunStatus, RunSummary } from '../store/contract.js';
export { createAgent, type Agent, type RunQuery } from './agent.js';
export type { OutputContext, RunContext } from './context.js';
export { fromRun, type RunActorEvent, type RunActorInput } from './embed.js';
export type * from './options.js';
export type { OutputMode } from './output-plan.js';
export {
  defineOutput,
  OutputRetry,
  type Answer,
  type OutputChoice,
  type OutputDefinition,
  type OutputSpec,
} from './output.js';
export {
  createPendingMessageQueue,
  type PendingMessageQueue,
  type PendingMessageQueueOptions,
} from './pending.js';
export {
  AgentRunError,
  type AgentEvent,
  type CompletedRun,
  type PendingCall,
  type RunCall,
  type RunReceipt,
  type RunRemains,
  type RunResult,
  type StoppedRun,
} from './results.js';
