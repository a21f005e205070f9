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
