import type { UseChatHelpers } from '@ai-sdk/react';
import type { UIMessage } from 'ai';
import type { Overview, Ticket as Fields } from '../api.js';

/** A message whose `data-output` part is a ticket. Until it is final, any field may be missing. */
export type TicketMessage = UIMessage<unknown, { output: { final: boolean; value: Partial<Fields> } }>;

const dollars = (amount: number, digits: number) => `$${amount.toFixed(digits)}`;

export function Budget({ spent, reserved, unknown, limitMicros }: Overview['budget']) {
  const held = reserved.costMicros + unknown.costMicros;
  const width = (micros: number) => ({ width: `${(100 * micros) / limitMicros}%` });
  return (
    <section aria-label="Budget">
      <h2>Budget today</h2>
      <p>
        <b className="figure">{dollars(spent.costMicros / 1e6, 4)}</b> of {dollars(limitMicros / 1e6, 2)}
      </p>
      <div className="meter">
        <i style={width(spent.costMicros)} />
        <i className="held" style={width(held)} />
      </div>
      <p className="note">
        {held > 0
          ? `${dollars(held / 1e6, 4)} more is held for answers that are running or were stopped.`
          : 'A request is sent only if the most it could cost still fits.'}
      </p>
    </section>
  );
}

export function Ticket({ ticket, disabled }: { ticket: UseChatHelpers<TicketMessage>; disabled: boolean }) {
  const output = ticket.messages.at(-1)?.parts.find((part) => part.type === 'data-output')?.data;
  const { title, category, priority, summary, nextSteps = [] } = output?.value ?? {};
  const busy = ticket.status === 'submitted' || ticket.status === 'streaming';
  return (
    <section aria-label="Ticket" data-final={output?.final}>
      <h2>
        Ticket
        <button
          disabled={disabled || busy}
          onClick={() => void ticket.sendMessage({ text: 'Draft a ticket' })}
        >
          Draft a ticket
        </button>
      </h2>
      {!output && <p className="note">A typed summary of this chat, which fills in as it is written.</p>}
      {title && <h3>{title}</h3>}
      {category && (
        <p className="actions">
          <span className="tag">{category}</span>
          {priority && <span className="tag">{priority} priority</span>}
        </p>
      )}
      {summary && <p>{summary}</p>}
      {nextSteps.length > 0 && (
        <ul>
          {nextSteps.map((step, at) => (
            <li key={at}>{step}</li>
          ))}
        </ul>
      )}
      {ticket.error && <p role="alert">{ticket.error.message}</p>}
    </section>
  );
}

export function Refunds({
  refunds,
  uncertain,
  onReconcile,
}: Overview & { onReconcile: (id: string) => void }) {
  return (
    <section aria-label="Operator">
      <h2>Operator</h2>
      {uncertain.map(({ executionId, arguments: given }) => (
        <div key={executionId} className="tool" data-state="uncertain">
          <b>Refund of {(given as { orderId: string }).orderId}</b>
          <button onClick={() => onReconcile(executionId)}>Reconcile</button>
        </div>
      ))}
      <p className="note">
        {refunds.length > 0 ? "The payment service's own record" : 'No refund has been paid.'}
      </p>
      {refunds.map(({ key, orderId, cents }) => (
        <p key={key} className="line" data-refund={orderId}>
          {orderId} <b>{dollars(cents / 100, 2)}</b>
        </p>
      ))}
    </section>
  );
}
