import { anything, expecting, list, read, shape, string } from '../runtime/check.js';

const toolCall = shape({ name: string, arguments: anything }, { id: string });

const reply = shape(
  {},
  {
    text: anything,
    thinking: anything,
    toolCalls: list(toolCall),
    finishReason: anything,
    usage: anything,
    requestId: anything,
    headers: anything,
    error: anything,
    stall: anything,
    cut: anything,
    end: anything,
    delayMs: anything,
    raw: anything,
  },
);

/** A field that is misspelt would play as an empty reply, and a test could pass on it. */
export function checkReply<Reply>(given: Reply): Reply {
  if (typeof given !== 'string') read(reply, given, 'script: reply', 'invalid_options');
  return given;
}

const replies = expecting<readonly unknown[]>('an array of replies, or a function', Array.isArray);

export const checkReplies = <Reply>(given: readonly Reply[]): Reply[] =>
  (read(replies, given, 'script', 'invalid_options') as readonly Reply[]).map(checkReply);
