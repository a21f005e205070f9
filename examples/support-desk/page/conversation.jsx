import { getToolName, isToolUIPart } from 'ai';

const SUGGESTIONS = {
  acme: ['Where is order A-1001?', 'What is your returns policy?', 'Refund A-1001', 'Refund A-1003'],
  tiny: ['Where is order T-2001?', 'Where is order A-1001?'],
};
const TITLES = { look_up_order: 'Look up order', refund_order: 'Refund order' };
const STATES = {
  'input-available': 'started',
  'approval-requested': 'needs approval',
  'approval-responded': 'answered',
  'output-available': 'done',
  'output-denied': 'denied',
  'output-error': 'failed',
};

function ToolCall({ part, onAnswer }) {
  const name = getToolName(part);
  const state = part.output?.uncertain ? 'uncertain' : STATES[part.state];
  return (
    <div className="tool" data-tool={name} data-state={state}>
      <b>
        {TITLES[name] ?? name} {part.input?.orderId}
      </b>
      <span className="tag">{state}</span>
      {state === 'uncertain' && (
        <p>The payment service did not answer. An operator will check whether it paid.</p>
      )}
      {state === 'failed' && <p>{part.errorText}</p>}
      {state === 'needs approval' && (
        <p className="actions">
          <button className="primary" onClick={() => onAnswer({ id: part.approval.id, approved: true })}>
            Approve
          </button>
          <button onClick={() => onAnswer({ id: part.approval.id, approved: false })}>Deny</button>
        </p>
      )}
    </div>
  );
}

export function Conversation({ chat, tenant, canGoOn }) {
  const busy = chat.status === 'submitted' || chat.status === 'streaming';
  const send = (text) => chat.sendMessage({ text });
  // Only the latest message is posted, so an approval that the user passed over is shown as lapsed.
  const shown = (part, message) =>
    part.state === 'approval-requested' && message !== chat.messages.at(-1)
      ? { ...part, state: 'output-denied' }
      : part;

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
                  <ToolCall key={at} part={shown(part, message)} onAnswer={chat.addToolApprovalResponse} />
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
            chat.messages.at(-1).parts.some(({ state }) => state === 'approval-responded') && (
              <button onClick={() => chat.sendMessage()}>Send my answer again</button>
            )}
          {canGoOn && !busy && (
            <button className="primary" onClick={() => chat.sendMessage(undefined, { metadata: 'go-on' })}>
              Continue
            </button>
          )}
        </div>
      </div>
      <div className="suggestions">
        {SUGGESTIONS[tenant].map((text) => (
          <button key={text} disabled={busy} onClick={() => send(text)}>
            {text}
          </button>
        ))}
      </div>
      <form action={(form) => void send(form.get('text'))}>
        <input name="text" aria-label="Message" placeholder="Write a message" autoComplete="off" required />
        <button type="button" disabled={!busy} onClick={chat.stop}>
          Stop
        </button>
        <button className="primary" disabled={busy}>
          Send
        </button>
      </form>
    </section>
  );
}
