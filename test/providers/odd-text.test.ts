import { describe, expect, test } from 'vitest';
import { collect, failureOf, OPENAI_CHAT, PROTOCOLS, setUp } from '../support/protocols.js';

describe.each(PROTOCOLS)('$protocol', (row) => {
  test('half a surrogate pair is sent as U+FFFD, and text that only looks like one is left alone', async () => {
    const { provider, server } = await setUp(row, ['Hello']);
    await provider.chat('a\ud83d b\\ud83d c\\\ude00 d😀');

    expect(JSON.stringify(server.requests[0].body)).toContain(
      JSON.stringify('a\ufffd b\\ud83d c\\\ufffd d😀'),
    );
  });

  test.each([31, 33, 47, 49, 65])(
    'a history of %i messages arrives whole, with its media and tools',
    async (length) => {
      const { provider, server } = await setUp(row, ['Hello']);
      const said = (at) => `<${at} "],😀\ud83d>`;
      const image = (at) => ({ type: 'image', mimeType: 'image/png', data: Buffer.from(`image ${at}.`) });
      const history = Array.from({ length }, (_, at) =>
        at % 2 === 0
          ? { role: 'user', content: [{ type: 'text', text: said(at) }, image(at)] }
          : { role: 'assistant', content: said(at) },
      );
      const tools = history.map((_, at) => ({
        name: `t${at}`,
        schema: { type: 'object', description: said(at).repeat(at * 2) },
      }));
      const numbers = history.map((_, at) => at);
      await provider.chat(history, { tools, providerOptions: { 'odd "name"': numbers } });

      const { body } = server.requests[0];
      const turns = (body.messages ?? body.input ?? body.contents).map((turn) => JSON.stringify(turn));
      const sent = (text) => JSON.stringify(text.toWellFormed());
      expect(turns).toEqual(numbers.map((at) => expect.stringContaining(sent(said(at)))));
      for (const at of numbers) {
        expect(turns[at].includes(image(at).data.toString('base64'))).toBe(at % 2 === 0);
        expect(JSON.stringify(body.tools)).toContain(
          `{"type":"object","description":${sent(tools[at].schema.description)}}`,
        );
      }
      expect(body['odd "name"']).toEqual(numbers);
    },
  );

  test('arguments that repeat a key are invalid, unless they came as an object and only the last was shown', async () => {
    const text = '{"to":{"id":"first","id":"last"}}';
    const { provider } = await setUp(row, [{ toolCalls: [{ name: 'pay', arguments: text }] }]);
    const events = await collect(provider.streamEvents('Pay'));
    const shown = events.map(({ delta = '' }) => delta).join('');
    const [{ arguments: parsed, invalidArguments }] = events.at(-1).result.toolCalls;

    expect([shown, parsed, invalidArguments]).toEqual(
      row.protocol === 'gemini'
        ? ['{"to":{"id":"last"}}', { to: { id: 'last' } }, undefined]
        : [text, undefined, text],
    );
  });
});

test("a vendor's message is never cut inside a character", async () => {
  const message = `a${'😀'.repeat(2000)}`;
  const { provider, reports } = await setUp(OPENAI_CHAT, [{ error: { message } }]);
  await failureOf(provider.chat('Hi'));

  expect(reports[0].message).toBe(message.slice(0, 1999));
});

test('arguments with a number too large to hold are invalid', async () => {
  const { provider } = await setUp(OPENAI_CHAT, [
    { toolCalls: [{ name: 'pay', arguments: '{"n":[1e999]}' }] },
  ]);

  expect((await provider.chatResult('Hi')).toolCalls).toMatchObject([{ invalidArguments: '{"n":[1e999]}' }]);
});

test.each([
  ['cut off before its arguments', 'pay', { toolCalls: [{ invalidArguments: '' }] }],
  ['never named', '', { code: 'malformed_reply' }],
])('a call that is %s is not made runnable by the events after it', async (_name, name, outcome) => {
  const events = [
    {
      type: 'response.output_item.added',
      output_index: 0,
      item: { type: 'function_call', call_id: 'c', name },
    },
    { type: 'response.something_new' },
    { type: 'response.incomplete', response: { incomplete_details: { reason: 'max_output_tokens' } } },
  ];
  const body = events.map((event) => `data: ${JSON.stringify(event)}\n\n`);
  const { provider } = await setUp(PROTOCOLS[1], [
    { raw: { headers: { 'content-type': 'text/event-stream' }, body } },
  ]);
  const ending = collect(provider.streamEvents('Hi')).then(
    (all) => all.at(-1).result,
    (error) => error,
  );

  expect(await ending).toMatchObject(outcome);
});
