import type { Json, JsonObject } from '../runtime/json.js';

/** The wire protocols that the built-in providers speak. */
export type Protocol = 'openai-chat' | 'openai-responses' | 'anthropic' | 'gemini';

/** What a vendor needs back with a part, such as a signature. It is sent only to the protocol that made it. */
export interface Native {
  protocol: Protocol;
  data: JsonObject;
}

/** Ends a prefix that the vendor should cache. Protocols that have no such mark ignore it. */
export type CacheMark = boolean | { ttl: string };

/** Text, from anyone. */
export interface TextPart {
  type: 'text';
  text: string;
  cache?: CacheMark;
  native?: Native;
}

/** A text file that the caller has read. The name is a label: nothing is opened. */
export interface FilePart {
  type: 'file';
  filename: string;
  text: string;
  language?: string;
  cache?: CacheMark;
}

/** A value that is sent as JSON text. */
export interface JsonPart {
  type: 'json';
  value: unknown;
  cache?: CacheMark;
}

/** The kinds of binary input. */
export type MediaKind = 'image' | 'pdf' | 'audio' | 'video';

/** Inline bytes in a user's message. `data` may be base64, which is how a stored history holds it. */
export interface MediaPart {
  type: MediaKind;
  mimeType: string;
  data: Uint8Array | { base64: string };
  cache?: CacheMark;
}

/** The answer to one tool call, in a message of the role `tool`. */
export interface ToolResultPart {
  type: 'tool_result';
  callId: string;
  /** Text, or any JSON value. */
  content: unknown;
  isError?: boolean;
  cache?: CacheMark;
}

/** The model's reasoning, as far as the vendor shows it. */
export interface ThinkingPart {
  type: 'thinking';
  text: string;
  native?: Native;
}

/** The model's wish that a tool be called. It is data: nothing has run. */
export interface ToolCall {
  id: string;
  name: string;
  /** Absent when the model's text was cut off, is not JSON or repeats a key. Such a call must not be run. */
  arguments?: Json;
  /** The model's text, in place of `arguments`. */
  invalidArguments?: string;
}

/** A tool call in a message. */
export interface ToolCallPart extends ToolCall {
  type: 'tool_call';
  native?: Native;
}

/** A call or a result of a tool that the vendor defines, such as its web search. */
export interface ProviderToolPart {
  type: 'provider_tool';
  name: string;
  native?: Native;
}

/** An image or other file that the model made. */
export interface GeneratedMediaPart {
  type: 'media';
  mimeType: string;
  base64: string;
  native?: Native;
}

/** Spoken output. `text` is its transcript. */
export interface SpeechPart {
  type: 'speech';
  text: string;
  base64: string;
  native?: Native;
}

/** The vendor's summary that stands for the history before it. */
export interface CompactionPart {
  type: 'compaction';
  text: string;
  native?: Native;
}

/** A block or an event that Sluice does not know, kept as it came. */
export interface OpaquePart {
  type: 'opaque';
  native: Native;
}

/** What a model's reply is made of. */
export type AssistantPart =
  | TextPart
  | ThinkingPart
  | ToolCallPart
  | ProviderToolPart
  | GeneratedMediaPart
  | SpeechPart
  | CompactionPart
  | OpaquePart;

/** Anything that a message can hold. */
export type Part = AssistantPart | FilePart | JsonPart | MediaPart | ToolResultPart;

/** One turn of a conversation. */
export interface Message {
  role: 'system' | 'user' | 'assistant' | 'tool';
  content: string | readonly Part[];
}

/** A model's reply as plain JSON, ready to append to the history. */
export interface AssistantMessage {
  role: 'assistant';
  content: AssistantPart[];
}

/** A conversation, or a string for a single user message. */
export type Messages = string | readonly Message[];
