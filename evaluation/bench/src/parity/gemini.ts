import {
  createModelContent,
  createPartFromBase64,
  createPartFromFunctionResponse,
  createUserContent,
  FunctionCallingConfigMode,
  GoogleGenAI,
  ThinkingLevel,
  type Content,
  type GenerateContentConfig,
  type Part,
} from '@google/genai';
import { createGeminiProvider } from 'sluice-ai';
import * as input from './cases.js';
import type { Vendor } from './vendor.js';

const { name, description, schema } = input.tool;
const tools = [{ functionDeclarations: [{ name, description, parametersJsonSchema: schema }] }];
const user = createUserContent(input.question);

const isBareText = (part: Part | undefined): part is { text: string } =>
  part !== undefined && Object.keys(part).join() === 'text';

/** This SDK does not assemble a stream. Bare text is joined here, and every other part is kept as it came. */
function append(parts: Part[], part: Part): void {
  const last = parts.at(-1);
  if (isBareText(part) && isBareText(last)) last.text += part.text;
  else if (!isBareText(part) || part.text !== '') parts.push(part);
}

export const gemini: Vendor = {
  protocol: 'gemini',
  requestType: 'GeminiRequest',
  tuning: { ...input.sampling, stop: input.stop },
  provider: createGeminiProvider,

  sdk(baseUrl, stream) {
    const httpOptions = { baseUrl: new URL(baseUrl).origin, apiVersion: 'v1' };
    const { models } = new GoogleGenAI({ apiKey: input.apiKey, vertexai: false, httpOptions });
    async function send(contents: Content[], config?: GenerateContentConfig): Promise<Content> {
      const params = {
        model: input.model,
        contents,
        config: { maxOutputTokens: input.maxTokens, ...config },
      };
      if (!stream) return (await models.generateContent(params)).candidates![0]!.content!;
      const parts: Part[] = [];
      for await (const chunk of await models.generateContentStream(params)) {
        for (const part of chunk.candidates![0]!.content!.parts!) append(parts, part);
      }
      return createModelContent(parts);
    }

    return {
      text: () => send([user], { ...input.sampling, stopSequences: input.stop }),
      system: () =>
        send([createUserContent(input.earlier.question), createModelContent(input.earlier.answer), user], {
          systemInstruction: { parts: [{ text: input.system }] },
        }),
      media: () =>
        send([
          createUserContent([
            input.question,
            createPartFromBase64(input.base64('image'), 'image/png'),
            createPartFromBase64(input.base64('pdf'), 'application/pdf'),
            createPartFromBase64(input.base64('audio'), 'audio/wav'),
            createPartFromBase64(input.base64('video'), 'video/mp4'),
          ]),
        ]),
      tools() {
        const functionCallingConfig = { mode: FunctionCallingConfigMode.ANY, allowedFunctionNames: [name] };
        return send([user], { tools, toolConfig: { functionCallingConfig } });
      },
      async 'second turn'() {
        const config = { tools, thinkingConfig: { thinkingLevel: ThinkingLevel.HIGH } };
        const reply = await send([user], config);
        const results = reply
          .parts!.flatMap((part) => part.functionCall ?? [])
          .map((call) => createPartFromFunctionResponse(call.id!, call.name!, { output: input.toolResult }));
        return send([user, reply, createUserContent(results)], config);
      },
    };
  },
};
