import { models } from '../../content.js';
import { indented, inputTokens, type Reply } from './reply.js';

function response(text: string, outputTokens: number, finishReason?: string): object {
  return {
    candidates: [{ content: { parts: [{ text }], role: 'model' }, finishReason, index: 0 }],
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

export function geminiReply(deltas: readonly string[]): Reply {
  // An event is the indented form with its line breaks taken out, which leaves a space after each colon.
  const event = (data: object): string => `data: ${indented(data).replaceAll(/\n */g, '')}\r\n\r\n`;
  return {
    buffered: indented(response(deltas.join(''), deltas.length, 'STOP')),
    opening: [],
    deltas: deltas.map((text, index) => event(response(text, index + 1))),
    closing: [event(response('', deltas.length, 'STOP'))],
  };
}
