import { generateText, type ModelMessage } from 'ai';
import { orderTool } from '../../work/tools.js';
import type { Operation, Setup } from '../contender.js';
import { logged } from '../run-log.js';
import { orderTools } from './agent.js';
import { connect, messages, settings } from './calls.js';

interface Pause {
  readonly history: ModelMessage[];
  readonly approvalId: string;
}

/** `ai` has no store, so this keeps the pause and no more: it has no checkpoints and no journal. */
export function approvedRun(setup: Setup): Operation {
  const toolApproval = { [orderTool.name]: 'user-approval' } as const;
  const options = { model: connect(setup), tools: orderTools, toolApproval, ...settings };
  return logged<Pause>(setup, (log) => async (emit) => {
    const asked = messages(setup.prompt);
    const { content, responseMessages } = await generateText({ messages: asked, ...options });
    const request = content.find((part) => part.type === 'tool-approval-request')!;
    const id = await log.create(
      { history: [...asked, ...responseMessages], approvalId: request.approvalId },
      'paused',
    );

    const { history, approvalId } = await log.claim(id);
    history.push({ role: 'tool', content: [{ type: 'tool-approval-response', approvalId, approved: true }] });
    const { text } = await generateText({ messages: history, ...options });
    await log.complete(id);
    emit(text);
  });
}
