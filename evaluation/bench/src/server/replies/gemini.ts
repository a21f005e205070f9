import type { ToolCall } from '../../work/tools.js';
import { indented, inputTokens, type Reply } from './reply.js';

const signature = 'EjQKMgG+Pvb7c1Zq8RkT3uXw5NdLh0aYfJ2mVs9BoCe4iGt6KyQxWn7ApUzH1rDl';

export function geminiReply(model: string, deltas: readonly string[], calls?: readonly ToolCall[]): Reply {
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
      modelVersion: model,
      responseId: 'k39XaeTqB4mWz7IP2rLd8Qs',
    };
  }
  // An event is the indented form with its line breaks taken out, which leaves a space after each colon.
  const event = (data: object): string => `data: ${indented(data).replaceAll(/\n */g, '')}\r\n\r\n`;
  const functionCalls = calls?.map(({ name, input }, index) => ({
    functionCall: { name, args: input },
    ...(index === 0 && model.startsWith('gemini-3') && { thoughtSignature: signature }),
  }));
  const whole = response(functionCalls ?? [{ text: deltas.join('') }], deltas.length, 'STOP');
  if (calls) return { buffered: indented(whole), opening: [], deltas: [], closing: [event(whole)] };
  return {
    buffered: indented(whole),
    opening: [],
    deltas: deltas.map((text, index) => event(response([{ text }], index + 1))),
    closing: [event(response([{ text: '' }], deltas.length, 'STOP'))],
  };
}
