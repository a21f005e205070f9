import { createAnthropicProvider, type ChatOptions, type Message, type Messages, type Part } from 'sluice-ai';
import type { ScriptedReply } from 'sluice-ai/testing';
import { describe, expect, test } from 'vitest';
import { bytes, frames, nextTurn, schema, setUp, streamed, whole } from './anthropic-gemini-fixtures.js';

const usage = { input_tokens: 3, output_tokens: 4 };
const message = (content: object[], stop_reason = 'end_turn') =>
  whole({ type: 'message', content, stop_reason, usage });
const start = (index: number, content_block: object) => ({
  type: 'content_block_start',
  index,
  content_block,
});
const delta = (index: number, change: object) => ({ type: 'content_block_delta', index, delta: change });
const json = (index: number, partial_json: string) =>
  delta(index, { type: 'input_json_delta', partial_json });
const text = (index: number, piece: string) => delta(index, { type: 'text_delta', text: piece });
const stop = (index: number) => ({ type: 'content_block_stop', index });
const call = (id: string, input = {}) => ({ type: 'tool_use', id, name: 'look', input });
const emptyText = { type: 'text', text: '' };
const stream = (events: object[], stop_reason = 'end_turn') =>
  frames([
    {
      type: 'message_start',
      message: { id: 'msg_1', content: [], usage: { input_tokens: 3, output_tokens: 1 } },
    },
    ...events,
    { type: 'message_delta', delta: { stop_reason }, usage: { input_tokens: null, output_tokens: 4 } },
    { type: 'message_stop' },
  ]);
const tools = [{ name: 'look', schema }];

describe('requests', () => {
  test('apiVersion is required', () => {
    const options = { baseUrl: 'http://127.0.0.1:1/v1', model: 'm' };
    // @ts-expect-error The types demand it too.
    expect(() => createAnthropicProvider(options)).toThrow(/apiVersion/);
  });

  test.each([
    ['2023-06-01', { 'x-api-key': 'test-key' }],
    ['2026-10-21', { authorization: 'Bearer test-key' }],
  ] as const)(
    'under %s, leading system text goes on top and the cap has a default',
    async (apiVersion, key) => {
      const { anthropic, server, sent } = await setUp([], { apiVersion });
      const messages = [
        { role: 'user', content: 'Hi' },
        { role: 'system', content: 'Now in French.' },
      ] as const;
      await anthropic.chat([{ role: 'system', content: 'Be brief.' }, ...messages]);
      expect(sent()).toEqual({ model: 'm', max_tokens: 8192, system: 'Be brief.', messages });
      expect(server.requests[0]!.headers).toMatchObject({ 'anthropic-version': apiVersion, ...key });
    },
  );

  test('media, cache marks, tools and options take their wire form', async () => {
    const { anthropic, sent } = await setUp();
    await anthropic.chat(
      [
        { role: 'system', content: 'One' },
        { role: 'system', content: [{ type: 'text', text: 'Two', cache: { ttl: '1h' } }] },
        {
          role: 'user',
          content: [
            { type: 'text', text: ' \n' },
            { type: 'image', mimeType: 'image/png', data: bytes },
            { type: 'pdf', mimeType: 'application/pdf', data: bytes, cache: true },
          ],
        },
      ],
      {
        tools: [{ name: 'look', schema, strict: true, cache: true }],
        toolChoice: { name: 'look' },
        parallelToolCalls: false,
        stop: 'END',
        reasoningEffort: 'low',
        maxTokens: 50,
      },
    );
    const cache_control = { type: 'ephemeral' };
    const source = (media_type: string) => ({ type: 'base64', media_type, data: 'AQID' });
    expect(sent()).toEqual({
      model: 'm',
      max_tokens: 50,
      system: [
        { type: 'text', text: 'One' },
        { type: 'text', text: 'Two', cache_control: { ...cache_control, ttl: '1h' } },
      ],
      messages: [
        {
          role: 'user',
          content: [
            { type: 'image', source: source('image/png') },
            { type: 'document', source: source('application/pdf'), cache_control },
          ],
        },
      ],
      tools: [{ name: 'look', input_schema: schema, strict: true, cache_control }],
      tool_choice: { type: 'tool', name: 'look', disable_parallel_tool_use: true },
      stop_sequences: ['END'],
      thinking: { type: 'adaptive' },
      output_config: { effort: 'low' },
    });
  });

  const asking = (part: Part): Messages => [{ role: 'user', content: [part] }];
  test.each<[string, Messages, ChatOptions, '2026-10-21'?]>([
    ['temperature under the newer version', 'Hi', { temperature: 0 }, '2026-10-21'],
    ['topP under the newer version', 'Hi', { topP: 1 }, '2026-10-21'],
    ['a temperature above 1', 'Hi', { temperature: 1.5 }],
    ['minimal effort', 'Hi', { reasoningEffort: 'minimal' }],
    ['an unknown cache ttl', 'Hi', { tools: [{ ...tools[0]!, cache: { ttl: '2h' } }] }],
    ['a HEIC image', asking({ type: 'image', mimeType: 'image/heic', data: bytes }), {}],
    ['audio', asking({ type: 'audio', mimeType: 'audio/wav', data: bytes }), {}],
    ['system text alone', [{ role: 'system', content: 'Be brief.' }], {}],
  ])('%s is refused before anything is sent', async (_name, messages, options, apiVersion?) => {
    const { anthropic, server } = await setUp([], apiVersion && { apiVersion });
    await expect(anthropic.chat(messages, options)).rejects.toMatchObject({
      code: 'unsupported',
      effect: 'none',
    });
    expect(server.requests).toEqual([]);
  });

  test.each(['model', 'messages', 'system', 'stream', 'max_tokens'])(
    'providerOptions cannot set %s',
    async (name) => {
      const { anthropic } = await setUp();
      await expect(anthropic.chat('Hi', { providerOptions: { [name]: 1 } })).rejects.toMatchObject({
        code: 'invalid_request',
      });
    },
  );

  test('tool messages become one turn, and ids that Anthropic would refuse are replaced in call and result', async () => {
    const { anthropic, sent } = await setUp();
    const ask = (...ids: string[]): Message => ({
      role: 'assistant',
      content: ids.map((id) => ({ type: 'tool_call', id, name: 'look', arguments: {} })),
    });
    const answer = (callId: string, rest: { content: unknown; isError?: boolean }): Message => ({
      role: 'tool',
      content: [{ type: 'tool_result', callId, ...rest }],
    });
    await anthropic.chat([
      { role: 'user', content: 'Hi' },
      ask('a', 'look:0'),
      answer('a', { content: { n: 1 } }),
      answer('look:0', { content: 'no', isError: true }),
      ask('a'),
      answer('a', { content: 'again' }),
    ]);
    const [, first, results, second, last] = sent().messages;
    const ids = [...first.content, ...second.content].map(({ id }) => id);
    expect(new Set(ids).size).toBe(3);
    expect(ids.join('')).toMatch(/^\w+$/);
    expect(results.content).toEqual([
      { type: 'tool_result', tool_use_id: 'a', content: '{"n":1}' },
      { type: 'tool_result', tool_use_id: ids[1], content: 'no', is_error: true },
    ]);
    expect(last.content[0].tool_use_id).toBe(ids[2]);
  });
});

describe('replies', () => {
  const citation = { type: 'web_search_result_location', encrypted_index: 'e1' };
  const search = { type: 'server_tool_use', id: 's1', name: 'web_search', input: { query: 'rain' } };
  const blocks = [
    { type: 'compaction', content: 'So far', encrypted_content: 'c1' },
    { type: 'thinking', thinking: 'Hmm', signature: 'sig' },
    { type: 'redacted_thinking', data: 'secret' },
    search,
    { type: 'web_search_tool_result', tool_use_id: 's1', content: [] },
    { type: 'hologram', text: 'not an answer' },
    { type: 'text', text: 'It rains.', citations: [citation] },
    { ...call('t1', { city: 'Oslo' }), caller: { type: 'direct' } },
  ];
  // As on llama.cpp, no block stops before the last has been written.
  const overlapping = [
    start(0, { type: 'compaction', content: null }),
    delta(0, { type: 'compaction_delta', content: 'So far', encrypted_content: 'c1' }),
    start(1, { type: 'thinking', thinking: '', signature: '' }),
    delta(1, { type: 'thinking_delta', thinking: 'Hmm' }),
    start(2, blocks[2]!),
    start(3, { ...search, input: {} }),
    json(3, '{"query":'),
    json(3, '"rain"}'),
    start(4, blocks[4]!),
    start(5, blocks[5]!),
    start(6, { ...emptyText, citations: [] }),
    delta(6, { type: 'citations_delta', citation }),
    text(6, 'It '),
    start(7, { ...blocks[7], input: {} }),
    json(7, '{"city":"Oslo"}'),
    text(6, 'rains.'),
    delta(1, { type: 'signature_delta', signature: 'sig' }),
    ...blocks.map((_, index) => stop(index)),
  ];

  test('every kind of block reads the same buffered or streamed, and goes back unchanged through JSON', async () => {
    const { anthropic, sent } = await setUp([message(blocks, 'tool_use'), stream(overlapping, 'tool_use')]);
    const result = await anthropic.chatResult('Hi');
    expect(result).toMatchObject({ text: 'It rains.', thinking: 'Hmm', finishReason: 'tool' });
    expect(await streamed(anthropic)).toEqual(result);
    await anthropic.chat(nextTurn(result), { tools });
    expect(sent().messages[1]).toEqual({ role: 'assistant', content: blocks });
  });

  test('another protocol gets the text and the call, and nothing that was meant for Anthropic', async () => {
    const { anthropic, gemini, sent } = await setUp([message(blocks, 'tool_use')]);
    await gemini.chat(nextTurn(await anthropic.chatResult('Hi')));
    expect(sent().contents[1].parts).toEqual([
      { text: 'It rains.' },
      {
        functionCall: { name: 'look', args: { city: 'Oslo' } },
        thoughtSignature: 'skip_thought_signature_validator',
      },
    ]);
  });

  test('unknown events and deltas are kept, are never text, and are not sent back', async () => {
    const unknown = [{ type: 'aside', text: 'psst' }, delta(0, { type: 'gloss_delta', text: 'psst' })];
    const { anthropic, sent } = await setUp([stream([start(0, emptyText), ...unknown, stop(0)])]);
    const result = await streamed(anthropic);
    expect(result.text).toBe('');
    expect(result.message.content.slice(1).map((part) => part.native?.data.event)).toEqual(unknown);
    await anthropic.chat(nextTurn(result));
    expect(sent().messages).toMatchObject([{ role: 'user' }, { role: 'user' }]);
  });

  test.each([
    ['stop_sequence', 'stop'],
    ['max_tokens', 'length'],
    ['model_context_window_exceeded', 'length'],
    ['refusal', 'blocked'],
    ['pause_turn', 'unknown'],
  ])('%s reads as %s', async (rawFinishReason, finishReason) => {
    const { anthropic } = await setUp([message([], rawFinishReason)]);
    expect(await anthropic.chatResult('Hi')).toMatchObject({ finishReason, rawFinishReason });
  });

  test('a reply that failed its schema is an error, calls and all', async () => {
    const failed = 'schema_enforcement_failed';
    const { anthropic } = await setUp([
      message([call('t1')], failed),
      stream([start(0, call('t1')), stop(0)], failed),
    ]);
    const error = { code: 'reply_failed', providerCode: failed };
    await expect(anthropic.chatResult('Hi')).rejects.toMatchObject(error);
    await expect(streamed(anthropic)).rejects.toMatchObject(error);
  });

  test.each<[string, ScriptedReply]>([
    ['a delta for no block', stream([text(0, 'x')])],
    ['a delta after its block', stream([start(0, emptyText), stop(0), text(0, 'x')])],
    ['a second message', stream([{ type: 'message_start', message: {} }])],
    ['a call with no name', stream([start(0, { type: 'tool_use', id: 't1' })])],
  ])('%s is malformed', async (_name, reply) => {
    const { anthropic } = await setUp([reply]);
    await expect(streamed(anthropic)).rejects.toMatchObject({ code: 'malformed_reply' });
  });

  test('input counts what the cache read and wrote', async () => {
    const counts = {
      cache_read_input_tokens: 100,
      cache_creation_input_tokens: 20,
      output_tokens_details: { thinking_tokens: 2 },
    };
    const { anthropic } = await setUp([
      whole({ content: [], stop_reason: 'end_turn', usage: { ...usage, ...counts } }),
    ]);
    expect((await anthropic.chatResult('Hi')).usage).toEqual({
      inputTokens: 123,
      outputTokens: 4,
      totalTokens: 127,
      cacheReadTokens: 100,
      cacheWriteTokens: 20,
      thinkingTokens: 2,
    });
  });

  test("a stream's metadata is its envelope, without the content", async () => {
    const { anthropic } = await setUp([stream([start(0, emptyText), text(0, 'Hello'), stop(0)])]);
    expect((await streamed(anthropic)).providerMetadata).toEqual({
      id: 'msg_1',
      stop_reason: 'end_turn',
      usage,
    });
  });
});

describe('tool calls', () => {
  test('calls that share an index and an id stay apart, and empty arguments are {}', async () => {
    const events = [
      start(0, call('t1')),
      json(0, '{"city":"Oslo"}'),
      start(0, call('t1')),
      json(0, ''),
      stop(0),
    ];
    const { anthropic } = await setUp([stream(events, 'tool_use')]);
    const [first, second] = (await streamed(anthropic)).toolCalls;
    expect([first!.arguments, second!.arguments]).toEqual([{ city: 'Oslo' }, {}]);
    expect(second!.id).not.toBe(first!.id);
  });

  test.each<[string, ScriptedReply, string]>([
    ['in its arguments', stream([start(0, call('t1')), json(0, '{"ci'), stop(0)], 'max_tokens'), '{"ci'],
    ['before its arguments', stream([start(0, call('t1')), stop(0), { type: 'aside' }], 'max_tokens'), ''],
    ['by the vendor', stream([start(0, call('t1')), json(0, '{}'), { ...stop(0), incomplete: true }]), '{}'],
  ])(
    'a call cut off %s has no arguments, and still goes back as a valid block',
    async (_name, reply, invalidArguments) => {
      const { anthropic, sent } = await setUp([reply]);
      const result = await streamed(anthropic);
      expect(result.toolCalls).toEqual([{ id: 't1', name: 'look', invalidArguments }]);
      await anthropic.chat(nextTurn(result));
      expect(sent().messages[1].content).toEqual([call('t1')]);
    },
  );

  test('the last call of a buffered reply that hit the cap is not trusted, though it parses', async () => {
    const { anthropic } = await setUp([message([call('t1', { n: 1 }), call('t2', { n: 2 })], 'max_tokens')]);
    expect((await anthropic.chatResult('Hi')).toolCalls).toEqual([
      { id: 't1', name: 'look', arguments: { n: 1 } },
      { id: 't2', name: 'look', invalidArguments: '{"n":2}' },
    ]);
  });

  test('arguments in 100,000 deltas arrive whole, and __proto__ in them is inert', async () => {
    const written = `{"__proto__":{"admin":true},"pad":"${'x'.repeat(100_000)}"}`;
    const deltas = written.split('').map((character) => json(0, character));
    const { anthropic } = await setUp([stream([start(0, call('t1')), ...deltas, stop(0)], 'tool_use')]);
    const input = (await streamed(anthropic)).toolCalls[0]!.arguments;
    expect(JSON.stringify(input)).toBe(written);
    expect(input).not.toHaveProperty('admin');
  });
});
