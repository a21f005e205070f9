// Stands for the browsers: it posts and reads through `useChat`'s own transport, outside the measured process.
import assert from 'node:assert/strict';
import { DefaultChatTransport, TextStreamChatTransport, type UIMessage } from 'ai';
import { serve } from '../child.js';
import type { Operation } from '../contenders/contender.js';
import { prompt } from '../content.js';
import { answer } from '../work/answer.js';
import { inLanes, verified } from '../worker/verified.js';
import type { Workload } from '../workload.js';

function chat(url: string, workload: Workload): Operation {
  const transport = new (workload.plainText ? TextStreamChatTransport : DefaultChatTransport)({ api: url });
  const messages: UIMessage[] = [
    { id: 'question', role: 'user', parts: [{ type: 'text', text: prompt(workload).question }] },
  ];
  return async (emit) => {
    const chunks = await transport.sendMessages({
      chatId: 'chat',
      trigger: 'submit-message',
      messageId: undefined,
      messages,
      abortSignal: undefined,
    });
    let last: string | undefined;
    for await (const chunk of chunks) {
      if (chunk.type === 'text-delta') emit(chunk.delta);
      last = chunk.type;
    }
    assert.equal(last, 'finish');
  };
}

const api = {
  async round(url: string, workload: Workload, timesPerLane: number): Promise<void> {
    const operation = chat(url, workload);
    const expected = answer(workload).join('');
    await inLanes(workload.atOnce, timesPerLane, () => verified(operation, expected));
  },
};

export type ChatApi = typeof api;
serve(api);
