import { Invalid, within } from '../runtime/check.js';
import type { RequestMessage } from './request.js';

/**
 * Gives each tool result the name of its call. Every vendor refuses a history in which a call lacks its one
 * result, or a result its call, so such a history is refused here, with the place of the fault.
 */
export function pairToolResults(messages: readonly RequestMessage[]): void {
  const unanswered = new Map<string, string>();
  let askedAt = 0;

  const requireAnswers = (): void => {
    if (unanswered.size === 0) return;
    throw within(
      askedAt,
      new Invalid("has a tool call with no result. Follow it with a message of the role 'tool'"),
    );
  };

  for (const [at, { role, content }] of messages.entries()) {
    if (role !== 'tool') requireAnswers();
    if (typeof content === 'string') continue;
    for (const [index, part] of content.entries()) {
      const fault = (problem: string): unknown =>
        within(at, within('content', within(index, new Invalid(problem))));
      if (part.type === 'tool_call') {
        if (unanswered.has(part.id)) throw fault('has the id of another call in its message');
        unanswered.set(part.id, part.name);
        askedAt = at;
      } else if (part.type === 'tool_result') {
        const name = unanswered.get(part.callId);
        if (name === undefined)
          throw fault('has a callId that matches no open call of the assistant message before it');
        unanswered.delete(part.callId);
        Object.assign(part, { name });
      }
    }
  }
  requireAnswers();
}
