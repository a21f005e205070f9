import { models } from '../../content.js';
import { orderTool, type ToolCall } from '../../work/tools.js';
import { indented, inputTokens, type Reply } from './reply.js';

function response(parts: object[], outputTokens: number, finishReason?: string): object {
  return {
    candidates: [{ content: { parts, role: 'model' }, finishReason, index: 0 }],
    usageMetadata: {
      promptTokenCount: inputTokens,
      candidatesTokenCount: outputTokens,
      totalTokenCount: inputTokens + outputTokens,
      promptTokensDetails: [{ modality: 'TEXT', tokenCount: inputTokens }],
      serviceTier: 'standard',
    },
    modelVersion: models.gemini,
    responseId: 'k39XaeTqB4mWz7IP2rLd8Qs',
  };
}

export function geminiReply(deltas: readonly string[], calls?: readonly ToolCall[]): Reply {
  // An event is the indented form with its line breaks taken out, which leaves a space after each colon.
  const event = (data: object): string => `data: ${indented(data).replaceAll(/\n */g, '')}\r\n\r\n`;
  const functionCalls = calls?.map(({ input }) => ({ functionCall: { name: orderTool.name, args: input } }));
  return {
    buffered: indented(response(functionCalls ?? [{ text: deltas.join('') }], deltas.length, 'STOP')),
    opening: [],
    deltas: deltas.map((text, index) => event(response([{ text }], index + 1))),
    closing: [event(response([{ text: '' }], deltas.length, 'STOP'))],
  };
}
