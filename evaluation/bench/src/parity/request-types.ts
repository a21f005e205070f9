import type Anthropic from '@anthropic-ai/sdk';
import type { Content, GenerationConfig, Tool, ToolConfig } from '@google/genai';
import type OpenAI from 'openai';

/* The SDKs' own types of a request's body. */

/** With `reasoning_content`, which compatible servers add. It goes back only to a server that sent it. */
export type ChatRequest = Omit<OpenAI.ChatCompletionCreateParams, 'messages'> & {
  messages: (
    | OpenAI.ChatCompletionMessageParam
    | (OpenAI.ChatCompletionAssistantMessageParam & { reasoning_content: string })
  )[];
};

export type ResponsesRequest = OpenAI.Responses.ResponseCreateParams;

export type AnthropicRequest = Anthropic.MessageCreateParams;

/** A type with its enums as the strings that JSON holds. */
type AsJson<T> = T extends string ? `${T}` : T extends object ? { [K in keyof T]: AsJson<T[K]> } : T;

/** This SDK has a type for each field of the body, but none for the body. */
export type GeminiRequest = AsJson<{
  contents: Content[];
  systemInstruction?: Content;
  tools?: Tool[];
  toolConfig?: ToolConfig;
  generationConfig?: GenerationConfig;
}>;
