import type { ChatOptions, Message, Part, Provider } from 'sluice-ai';
import type { ScriptedReply } from 'sluice-ai/testing';

/* The inputs that both sides are given, and how a user of Sluice writes them. */

export const model = 'parity-model';
export const apiKey = 'parity-key';
export const maxTokens = 2048;
export const sampling = { temperature: 0.5, topP: 0.9 };
export const stop = ['END'];
export const system = 'Answer in one line.';
export const question = 'How is the weather in Tromsø and "Lima"?';
export const earlier = { question: 'Hello', answer: 'Hello to you.' };
export const toolResult = 'Sunny';

export const tool = {
  name: 'weather',
  description: 'Gives the weather in a city.',
  schema: { type: 'object' as const, properties: { city: { type: 'string' } }, required: ['city'] },
};

const MIME_TYPES = { image: 'image/png', pdf: 'application/pdf', audio: 'audio/wav', video: 'video/mp4' };
export type MediaKind = keyof typeof MIME_TYPES;

const bytes = (kind: MediaKind): Buffer => Buffer.from(`\u00ff\0 the bytes of the ${kind}`, 'latin1');
export const base64 = (kind: MediaKind): string => bytes(kind).toString('base64');
export const dataUrl = (kind: MediaKind): string => `data:${MIME_TYPES[kind]};base64,${base64(kind)}`;

/** The reply from which each side builds its second turn. */
export const FIRST_REPLY: ScriptedReply = {
  // In one piece, since OpenAI's stream helper keeps only the last delta of a field that it does not know.
  thinking: 'Two cities need two calls.',
  text: ['I will ', 'look.'],
  toolCalls: [
    { id: 'call_a', name: tool.name, arguments: { city: 'Tromsø' } },
    { id: 'call_b', name: tool.name, arguments: { city: 'Lima' } },
  ],
};

export const CASES = ['text', 'system', 'media', 'tools', 'second turn'] as const;
export type Case = (typeof CASES)[number];

/** Makes the requests of each case. The last request of a case is the one that is compared. */
export type Caller = Record<Case, () => Promise<unknown>>;

/** Sluice's side, which is the same code for every protocol. */
export function sluice(provider: Provider, stream: boolean, tuning: ChatOptions): Caller {
  async function send(messages: Message[], given?: ChatOptions) {
    const options = { maxTokens, ...given };
    if (!stream) return provider.chatResult(messages, options);
    for await (const event of provider.streamEvents(messages, options)) {
      if (event.type === 'finish') return event.result;
    }
    throw new Error('The stream ended without a finish event.');
  }

  const user: Message = { role: 'user', content: question };
  const media = (Object.keys(MIME_TYPES) as MediaKind[])
    .filter((kind) => provider.capabilities.inputs?.includes(kind))
    .map((type): Part => ({ type, mimeType: MIME_TYPES[type], data: bytes(type) }));

  return {
    text: () => send([user], tuning),
    system: () =>
      send([
        { role: 'system', content: system },
        { role: 'user', content: earlier.question },
        { role: 'assistant', content: earlier.answer },
        user,
      ]),
    media: () => send([{ role: 'user', content: [{ type: 'text', text: question }, ...media] }]),
    tools: () => send([user], { tools: [tool], toolChoice: { name: tool.name } }),
    async 'second turn'() {
      const options = { tools: [tool], reasoningEffort: 'high' } as const;
      const { message, toolCalls } = await send([user], options);
      const content = toolCalls.map(({ id }): Part => ({
        type: 'tool_result',
        callId: id,
        content: toolResult,
      }));
      return send([user, JSON.parse(JSON.stringify(message)) as Message, { role: 'tool', content }], options);
    },
  };
}
