import { generateText, streamText, type ModelMessage } from 'ai';
import { orderTool } from '../../work/tools.js';
import type { Operation, Setup } from '../contender.js';
import { logged } from '../run-log.js';
import { orderTools } from './agent.js';
import { connect, messages, settings } from './calls.js';

interface Pause {
  readonly history: ModelMessage[];
  readonly approvalId: string;
}

type Resume = (history: ModelMessage[], emit: (text: string) => void) => Promise<void>;

const optionsFor = (setup: Setup) => ({
  model: connect(setup),
  tools: orderTools,
  toolApproval: { [orderTool.name]: 'user-approval' } as const,
  ...settings,
});

/** `ai` has no store, so this keeps the pause and no more: it has no checkpoints and no journal. */
function approved(
  setup: Setup,
  untilPause: (history: ModelMessage[]) => Promise<Pause>,
  resume: Resume,
): Operation {
  return logged<Pause>(setup, (log) => async (emit) => {
    const id = await log.create(await untilPause(messages(setup.prompt)), 'paused');
    const { history, approvalId } = await log.claim(id);
    history.push({ role: 'tool', content: [{ type: 'tool-approval-response', approvalId, approved: true }] });
    await resume(history, emit);
    await log.complete(id);
  });
}

export function approvedRun(setup: Setup): Operation {
  const options = optionsFor(setup);
  return approved(
    setup,
    async (asked) => {
      const { content, responseMessages } = await generateText({ messages: asked, ...options });
      const { approvalId } = content.find((part) => part.type === 'tool-approval-request')!;
      return { history: [...asked, ...responseMessages], approvalId };
    },
    async (history, emit) => emit((await generateText({ messages: history, ...options })).text),
  );
}

export function approvedStream(setup: Setup): Operation {
  const options = optionsFor(setup);
  return approved(
    setup,
    async (asked) => {
      const result = streamText({ messages: asked, ...options });
      let approvalId = '';
      for await (const part of result.stream) {
        if (part.type === 'tool-approval-request') approvalId = part.approvalId;
      }
      return { history: [...asked, ...(await result.responseMessages)], approvalId };
    },
    async (history, emit) => {
      for await (const text of streamText({ messages: history, ...options }).textStream) emit(text);
    },
  );
}
