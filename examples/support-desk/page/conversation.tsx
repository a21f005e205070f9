import type { UseChatHelpers } from '@ai-sdk/react';
import { getToolName, isToolUIPart, type DynamicToolUIPart, type ToolUIPart, type UIMessage } from 'ai';

type Chat = UseChatHelpers<UIMessage>;

const SUGGESTIONS: Record<string, string[]> = {
  acme: ['Where is order A-1001?', 'What is your returns policy?', 'Refund A-1001', 'Refund A-1003'],
  tiny: ['Where is order T-2001?', 'Where is order A-1001?'],
};
const TITLES: Record<string, string> = { look_up_order: 'Look up order', refund_order: 'Refund order' };
const STATES = {
  'input-streaming': 'started',
  'input-available': 'started',
  'approval-requested': 'needs approval',
  'approval-responded': 'answered',
  'output-available': 'done',
  'output-denied': 'denied',
  'output-error': 'failed',
};

interface ToolCallProps {
  readonly part: ToolUIPart | DynamicToolUIPart;
  /** Only the latest message is posted, so an approval in an earlier one has lapsed. */
  readonly isLatest: boolean;
  readonly onAnswer: Chat['addToolApprovalResponse'];
}

function ToolCall({ part, isLatest, onAnswer }: ToolCallProps) {
  const name = getToolName(part);
  const { orderId } = (part.input ?? {}) as { orderId?: string };
  const { uncertain } = (part.output ?? {}) as { uncertain?: true };
  const asks = part.state === 'approval-requested';
  const state = uncertain ? 'uncertain' : asks && !isLatest ? 'lapsed' : STATES[part.state];
  return (
    <div className="tool" data-tool={name} data-state={state}>
      <b>
        {TITLES[name] ?? name} {orderId}
      </b>
      <span className="tag">{state}</span>
      {state === 'uncertain' && (
        <p>The payment service did not answer. An operator will check whether it paid.</p>
      )}
      {state === 'failed' && <p>{part.errorText}</p>}
      {asks && isLatest && (
        <p className="actions">
          <button className="primary" onClick={() => void onAnswer({ id: part.approval.id, approved: true })}>
            Approve
          </button>
          <button onClick={() => void onAnswer({ id: part.approval.id, approved: false })}>Deny</button>
        </p>
      )}
    </div>
  );
}

export function Conversation({ chat, tenant, canGoOn }: { chat: Chat; tenant: string; canGoOn: boolean }) {
  const busy = chat.status === 'submitted' || chat.status === 'streaming';
  const send = (text: string) => void chat.sendMessage({ text });
  const latest = chat.messages.at(-1);

  return (
    <section className="chat" data-status={chat.status}>
      <div className="scroll">
        <div className="messages" role="log">
          {chat.messages.length === 0 && (
            <p className="empty">Ask about an order, or try a suggestion below.</p>
          )}
          {chat.messages.map((message) => (
            <div key={message.id} className={message.role}>
              {message.parts.map((part, at) =>
                isToolUIPart(part) ? (
                  <ToolCall
                    key={at}
                    part={part}
                    isLatest={message === latest}
                    onAnswer={chat.addToolApprovalResponse}
                  />
                ) : (
                  part.type === 'text' && (
                    <p key={at} className="bubble">
                      {part.text}
                    </p>
                  )
                ),
              )}
            </div>
          ))}
          {chat.error && <p role="alert">{chat.error.message}</p>}
          {chat.error instanceof TypeError &&
            latest?.parts.some((part) => isToolUIPart(part) && part.state === 'approval-responded') && (
              <button onClick={() => void chat.sendMessage()}>Send my answer again</button>
            )}
          {canGoOn && !busy && (
            <button
              className="primary"
              onClick={() => void chat.sendMessage(undefined, { metadata: 'go-on' })}
            >
              Continue
            </button>
          )}
        </div>
      </div>
      <div className="suggestions">
        {SUGGESTIONS[tenant]?.map((text) => (
          <button key={text} disabled={busy} onClick={() => send(text)}>
            {text}
          </button>
        ))}
      </div>
      <form action={(form) => send(form.get('text') as string)}>
        <input name="text" aria-label="Message" placeholder="Write a message" autoComplete="off" required />
        <button type="button" disabled={!busy} onClick={() => void chat.stop()}>
          Stop
        </button>
        <button className="primary" disabled={busy}>
          Send
        </button>
      </form>
    </section>
  );
}
