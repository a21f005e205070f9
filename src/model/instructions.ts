import type { JsonObject } from '../runtime/json.js';
import type { RequestMessage } from './request.js';

/** Asks in words for what a vendor cannot be made to enforce. OpenAI's JSON mode demands the word JSON. */
export const schemaInstruction = (schema: JsonObject): string =>
  `Answer with one JSON object that satisfies this JSON Schema, with no other text and no code fence.\n${JSON.stringify(schema)}`;

/** Adds system text after the conversation's own, which is the one place that every protocol allows. */
export function withInstruction(messages: readonly RequestMessage[], content: string): RequestMessage[] {
  const firstTurn = messages.findIndex((message) => message.role !== 'system');
  return messages.toSpliced(firstTurn === -1 ? messages.length : firstTurn, 0, { role: 'system', content });
}
