// Plays the model when no endpoint is set. It knows a few phrases, and nothing else.
import type { RequestMessage } from 'sluice-ai';
import type { ScriptedProviderReply, ScriptedProviderRequest } from 'sluice-ai/testing';

const ORDER_ID = /\b[A-Z]-\d{4}\b/g;
const usage = { inputTokens: 600, outputTokens: 120 };

const POLICY = `You can return anything within thirty days of delivery, used or not, for a full refund. Tell me the \
order number and I will look it up, then ask you to approve the refund before any money moves. It goes back to the \
card that you paid with, and most banks show it within five working days. If a parcel is lost in transit, you need \
not wait for the carrier: we refund it at once and take the matter up with them ourselves. If an item arrives \
damaged, keep it or recycle it, as there is no need to send it back. Gift cards and made-to-measure goods are the \
only exceptions, and even there we will do what we can. That is the whole policy.`;

const say = (text: string): ScriptedProviderReply => ({ text: text.split(/(?= )/), delayMs: 40, usage });
const call = (name: string, orderId: string): ScriptedProviderReply => ({
  toolCalls: [{ name, arguments: { orderId } }],
  usage,
});
const dollars = (cents: number): string => `$${(cents / 100).toFixed(2)}`;

const textOf = ({ content }: RequestMessage): string =>
  typeof content === 'string' ? content : content.map((part) => ('text' in part ? part.text : '')).join(' ');

function ticket(chat: string): string {
  const orderId = chat.match(ORDER_ID)?.at(-1);
  const subject = orderId ? `order ${orderId}` : 'the shop';
  const refund = /refund (order )?[A-Z]-/i.test(chat);
  const fields = {
    title: `${refund ? 'Refund of' : 'Question about'} ${subject}`,
    category: refund ? 'refund' : orderId ? 'delivery' : 'other',
    priority: refund ? 'high' : 'normal',
    summary: `The customer wrote to the desk about ${subject}${refund ? ', and asked for their money back' : ''}.`,
    nextSteps: ['Read the conversation', 'Confirm the outcome by email'],
  };
  return JSON.stringify(fields, null, 1);
}

export function script({ messages, format }: ScriptedProviderRequest): ScriptedProviderReply {
  const questions = messages.filter(({ role }) => role === 'user').map(textOf);
  if (format) return say(ticket(questions.join(' ')));

  const question = questions.at(-1)!;
  const orderId = question.toUpperCase().match(ORDER_ID)?.[0];
  if (!orderId && /policy/i.test(question)) return say(POLICY);
  if (!orderId)
    return say('I am a script. Ask me about an order by its number, or about the returns policy.');

  const last = messages.at(-1)!;
  if (last.role !== 'tool') return call('look_up_order', orderId);
  const { name, content, isError } = last.content[0]!;
  if (name === 'refund_order') {
    if (isError) return say(`I have made no refund for ${orderId}.`);
    const { refundedCents } = content as { refundedCents: number };
    return say(`Done: ${dollars(refundedCents)} is on its way back to your card.`);
  }
  if (isError) return say(`I cannot find ${orderId} among your orders.`);
  if (/refund/i.test(question)) return call('refund_order', orderId);
  const { item, cents, status } = content as { item: string; cents: number; status: string };
  return say(`Order ${orderId} (${item}, ${dollars(cents)}) is marked as ${status}.`);
}
