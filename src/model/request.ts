import type { Json, JsonObject } from '../runtime/json.js';
import type { AssistantPart, CacheMark, MediaKind, TextPart } from './messages.js';

/** Media that has been checked and encoded. */
export interface RequestMedia {
  readonly type: MediaKind;
  readonly mimeType: string;
  readonly base64: string;
  readonly cache?: CacheMark | undefined;
}

/** A tool result that has been matched with its call. */
export interface RequestToolResult {
  readonly type: 'tool_result';
  readonly callId: string;
  /** The name of the tool that was called. */
  readonly name: string;
  readonly content: Json;
  readonly isError?: boolean;
  readonly cache?: CacheMark;
}

/** A checked copy of a message, in which files and JSON values have become text. */
export type RequestMessage =
  | { readonly role: 'system'; readonly content: string | readonly TextPart[] }
  | { readonly role: 'user'; readonly content: string | readonly (TextPart | RequestMedia)[] }
  | { readonly role: 'assistant'; readonly content: string | readonly AssistantPart[] }
  | { readonly role: 'tool'; readonly content: readonly RequestToolResult[] };

/** A tool as the model is told of it. */
export interface RequestTool {
  readonly name: string;
  readonly description?: string;
  /** JSON Schema, with an object at its root. */
  readonly schema: JsonObject;
  readonly strict?: boolean;
  readonly cache?: CacheMark;
}

/** Whether the model may, must or must not call a tool, or which one it must call. */
export type ToolChoice = 'auto' | 'none' | 'required' | { readonly name: string };

/** How hard the model thinks. Each model accepts only some of these. */
export type ReasoningEffort = 'none' | 'minimal' | 'low' | 'medium' | 'high' | 'xhigh' | 'max';

/** The form that the answer must take: any JSON object, or JSON that fits a schema the protocol accepts. */
export type OutputFormat =
  | { readonly type: 'json_object' }
  | { readonly type: 'json_schema'; readonly name: string; readonly schema: JsonObject };

/** One checked request, as every provider receives it. */
export interface ModelRequest {
  readonly messages: readonly RequestMessage[];
  readonly stream: boolean;
  readonly temperature?: number;
  readonly topP?: number;
  readonly maxTokens?: number;
  readonly stop?: readonly string[];
  readonly reasoningEffort?: ReasoningEffort;
  readonly tools?: readonly RequestTool[];
  readonly toolChoice?: ToolChoice;
  readonly parallelToolCalls?: boolean;
  readonly format?: OutputFormat;
  readonly providerOptions?: JsonObject;
  readonly requestId?: string;
  readonly maxResponseBytes?: number;
  /** The same for every retry of one logical request. */
  readonly idempotency?: { readonly header: string; readonly key: string };
}

/** The output cap where a vendor demands one. */
export const DEFAULT_MAX_TOKENS = 8192;
