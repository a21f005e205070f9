export type {
  AfterDeltas,
  ClosedBy,
  Protocol,
  RawChunk,
  RawResponse,
  ReplyContent,
  ReplyFaults,
  Script,
  ScriptedError,
  ScriptedReply,
  ScriptedRequest,
  ScriptedToolCall,
  ScriptedUsage,
} from './script.js';
export {
  createScriptedProvider,
  type ProviderScript,
  type ScriptedProvider,
  type ScriptedProviderOptions,
  type ScriptedProviderReply,
  type ScriptedProviderRequest,
} from './scripted-provider.js';
export { createScriptedServer, type ScriptedServer } from './scripted-server.js';
export { renderReply } from './wire/render.js';
export { SimulatedClock } from 'xstate';
export type { Backend } from './kit/caller.js';
export {
  checkBackend,
  checkProvider,
  checkTool,
  type ProviderCheckOptions,
  type ToolCheckOptions,
} from './kit/checks.js';
export type { CheckReport } from './kit/explore.js';
export type { FakeService, ServiceCallOptions } from './kit/service.js';
export type { CheckOptions, Factory, World } from './kit/trial.js';
export type { FakeVendor } from './kit/vendor.js';
export {
  describePath,
  generatePaths,
  replayPath,
  type Harness,
  type Model,
  type Path,
  type Step,
  type Stop,
} from './paths/index.js';
