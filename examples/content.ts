// A file, a JSON value and an image in one message, then a tool call that the host answers itself.
import assert from 'node:assert/strict';
import type { Message } from 'sluice-ai';
import { createScriptedProvider } from 'sluice-ai/testing';

const provider = createScriptedProvider(
  [
    { toolCalls: [{ name: 'find_order', arguments: { id: 1042 } }] },
    'Order 1042 was sent, though its log shows a timeout.',
  ],
  { allowedInputs: ['text', 'file', 'json', 'image'] },
);
const schema = { type: 'object', properties: { id: { type: 'integer' } }, required: ['id'] };
const tools = [{ name: 'find_order', description: 'Looks up an order.', schema }];
const screenshot = Buffer.from('R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs=', 'base64');

const history: Message[] = [
  {
    role: 'user',
    content: [
      { type: 'text', text: 'What happened to this order?' },
      { type: 'file', filename: 'checkout.log', text: 'order 1042: timeout after 30 s' },
      { type: 'json', value: { plan: 'pro' } },
      { type: 'image', mimeType: 'image/gif', data: screenshot },
    ],
  },
];

// A tool call is data: nothing has run. `message` is plain JSON, ready for the history.
const { message, toolCalls } = await provider.chatResult(history, { tools });
console.log('The model asks for', toolCalls);
history.push(message, {
  role: 'tool',
  content: toolCalls.map(({ id }) => ({ type: 'tool_result', callId: id, content: { status: 'sent' } })),
});
console.log(await provider.chat(history, { tools }));

// A kind of content that is not allowed is refused before anything is sent.
const pdf = { type: 'pdf', mimeType: 'application/pdf', data: Buffer.from('%PDF-1.7') } as const;
await assert.rejects(provider.chat([{ role: 'user', content: [pdf] }]), { code: 'unsupported' });
console.log(`A PDF was refused, so the provider saw only ${provider.requests.length} requests.`);

await provider.close();
