import { createOpenAIResponsesProvider } from 'sluice-ai';
import { createScriptedServer } from 'sluice-ai/testing';
import { describe, expect, onTestFinished, test } from 'vitest';
import { bytes, followUp, harness, user, weather } from './openai-harness.js';

const open = harness(createOpenAIResponsesProvider);
const block = (text) => ({ type: 'output_text', text, annotations: [] });
const message = (text, rest = {}) => ({
  type: 'message',
  id: 'msg_1',
  role: 'assistant',
  status: 'completed',
  content: [block(text)],
  ...rest,
});
const summary = ['First. ', 'Second.'].map((text) => ({ type: 'summary_text', text }));
const reasoning = { type: 'reasoning', id: 'rs_1', encrypted_content: 'sealed', summary };
const call = {
  type: 'function_call',
  id: 'fc_1',
  call_id: 'a',
  name: 'weather',
  arguments: '{"n":1}',
  status: 'completed',
};
const response = (output, rest = {}) => ({ id: 'resp_1', status: 'completed', output, ...rest });
const event = (type, fields) => ({ type: `response.${type}`, ...fields });
const completed = (output) => event('completed', { response: response(output) });
const ok = response([message('ok')]);

describe('requests', () => {
  test('a plain prompt goes to OpenAI, and is not stored', async () => {
    const sent: unknown[] = [];
    const fetch = async (url, init) => {
      sent.push(String(url), await new Response(init.body).json());
      return Response.json(ok);
    };
    const provider = createOpenAIResponsesProvider({ apiKey: 'test-key', model: 'm', fetch });
    onTestFinished(() => provider.close());
    await provider.chat('Hi');
    expect(sent).toEqual([
      'https://api.openai.com/v1/responses',
      { model: 'm', input: [user], store: false },
    ]);
  });

  test('options, tools and media go under their wire names', async () => {
    const { provider, sent } = open([ok]);
    const content = [
      { type: 'text', text: 'Look' },
      { type: 'image', mimeType: 'image/png', data: bytes },
      { type: 'pdf', mimeType: 'application/pdf', data: bytes },
      { type: 'audio', mimeType: 'audio/wav', data: bytes },
    ];
    await provider.chat(
      [
        { role: 'system', content: 'Be brief' },
        { role: 'user', content },
      ],
      {
        maxTokens: 20,
        reasoningEffort: 'low',
        tools: [weather],
        toolChoice: { name: 'weather' },
        providerOptions: { reasoning: { summary: 'auto' } },
      },
    );
    expect(sent[0].body).toEqual({
      model: 'm',
      input: [
        { role: 'system', content: 'Be brief' },
        {
          role: 'user',
          content: [
            { type: 'input_text', text: 'Look' },
            { type: 'input_image', image_url: 'data:image/png;base64,AQID', detail: 'auto' },
            { type: 'input_file', filename: 'document.pdf', file_data: 'data:application/pdf;base64,AQID' },
            { type: 'input_audio', audio_url: 'data:audio/wav;base64,AQID' },
          ],
        },
      ],
      store: false,
      max_output_tokens: 20,
      reasoning: { effort: 'low', summary: 'auto' },
      tools: [{ type: 'function', name: 'weather', parameters: weather.schema, strict: false }],
      tool_choice: { type: 'function', name: 'weather' },
    });
  });

  test.each([
    [{ stop: 'END' }, 'unsupported'],
    [{ providerOptions: { input: [] } }, 'invalid_request'],
    [{ providerOptions: { max_output_tokens: 1e6 } }, 'invalid_request'],
    [{ providerOptions: { background: true } }, 'invalid_request'],
  ])('%j is refused before sending', async (options, code) => {
    const { provider, sent } = open([]);
    await expect(provider.chat('Hi', options)).rejects.toMatchObject({ code, effect: 'none' });
    expect(sent).toEqual([]);
  });
});

describe('history', () => {
  test('output items survive JSON and go back as they came, with their text stored once', async () => {
    const output = [
      reasoning,
      { type: 'web_search_call', id: 'ws_1', status: 'completed' },
      { type: 'image_generation_call', id: 'ig_1', output_format: 'webp', result: 'AQID' },
      { type: 'compaction', id: 'cmp_1', encrypted_content: 'packed' },
      { type: 'novel', text: 'hidden' },
      message('Checking', { phase: 'commentary' }),
      call,
    ];
    const { provider, sent } = open([response(output), ok]);
    const result = await provider.chatResult('Hi');
    expect(result).toMatchObject({ text: 'Checking', thinking: 'First. Second.', finishReason: 'tool' });
    expect(result.message.content.map(({ type }) => type).join(' ')).toBe(
      'thinking provider_tool media compaction opaque text tool_call',
    );
    expect(JSON.stringify(result.message).match(/First|Checking|AQID/g)).toHaveLength(3);
    await provider.chat(followUp(result));
    expect(sent[1].body.input).toEqual([
      user,
      ...output,
      { type: 'function_call_output', call_id: 'a', output: '{"degrees":21}' },
    ]);
  });

  test('reasoning that is only an id goes back only if the vendor stores it', async () => {
    const bare = { type: 'reasoning', id: 'rs_1', summary: [] };
    const { provider, sent } = open([response([bare, message('A')]), ok, ok]);
    const history = followUp(await provider.chatResult('Hi'));
    await provider.chat(history);
    await provider.chat(history, { providerOptions: { store: true } });
    expect(sent[1].body.input).toEqual([user, message('A'), user]);
    expect(sent[2].body.input).toEqual([user, bare, message('A'), user]);
  });

  test('a reply that was cut off while thinking is dropped', async () => {
    const { provider, sent } = open([response([reasoning], { status: 'incomplete' }), ok]);
    await provider.chat(followUp(await provider.chatResult('Hi')));
    expect(sent[1].body.input).toEqual([user, user]);
  });

  test("another protocol's turn keeps only its text and calls, under ids that fit", async () => {
    const { provider, sent } = open([ok]);
    const native = { protocol: 'gemini', data: { id: 'x', encrypted_content: 's' } };
    const foreign = { type: 'tool_call', id: 'x'.repeat(80), name: 'weather', invalidArguments: '{', native };
    const content = [
      { type: 'thinking', text: 'Hm', native },
      { type: 'provider_tool', name: 'search', native },
      { type: 'text', text: 'A', native },
      foreign,
    ];
    await provider.chat(followUp({ message: { role: 'assistant', content }, toolCalls: [foreign] }));
    const { call_id } = sent[0].body.input.at(-1);
    expect(call_id).toMatch(/^\w{1,64}$/);
    expect(sent[0].body.input.slice(1, -1)).toEqual([
      { type: 'message', role: 'assistant', content: 'A' },
      { type: 'function_call', call_id, name: 'weather', arguments: '{}' },
    ]);
  });
});

describe('replies', () => {
  test('a stream and a buffered reply agree over a socket', async () => {
    const reply = {
      thinking: ['Let ', 'me'],
      text: ['A', 'B'],
      toolCalls: [{ id: 'a', name: 'weather', arguments: { n: 1 } }],
    };
    const server = await createScriptedServer([reply, reply]);
    onTestFinished(() => server.close());
    const { provider, streamed } = open([], { baseUrl: server.baseUrl, fetch: undefined });
    const expected = {
      thinking: 'Let me',
      text: 'AB',
      toolCalls: reply.toolCalls,
      finishReason: 'tool',
      usage: { totalTokens: 15 },
    };
    expect(await streamed()).toMatchObject(expected);
    expect(await provider.chatResult('Hi')).toMatchObject(expected);
  });

  const output = [reasoning, message('Hello'), call];
  const frames = (place) => [
    event('output_item.added', {
      ...place(0),
      item: { ...reasoning, summary: [], encrypted_content: 'sea' },
    }),
    event('reasoning_summary_text.delta', { ...place(0), delta: 'First. ' }),
    event('output_item.added', { ...place(1), item: { ...message(''), content: [] } }),
    event('output_item.added', { ...place(2), item: { ...call, arguments: '' } }),
    event('output_text.delta', { ...place(1), delta: 'Hel' }),
    event('function_call_arguments.delta', { ...place(2), delta: '{"n"' }),
    ...output.map((item, at) => event('output_item.done', { ...place(at), item })),
  ];
  const indexed = frames((output_index) => ({ output_index, item_id: 'unstable' }));

  test.each([
    ['indexes and unstable ids', [...indexed, completed(output)]],
    ['ids and no indexes', [...frames((at) => ({ item_id: output[at]!.id })), completed(output)]],
    ['no finished items', [...indexed.slice(0, -3), completed(output)]],
    ['an empty final output', [...indexed, completed([])]],
    ['only its last event', [completed(output)]],
  ])('a stream with %s gives the buffered result', async (_shape, events) => {
    const { provider, streamed } = open([events, response(output)]);
    const result = await streamed();
    expect(result).toEqual(await provider.chatResult('Hi'));
    expect(result.providerMetadata).toEqual({ id: 'resp_1', status: 'completed' });
  });

  test('unknown events and blocks are kept and not sent back, and progress is no part', async () => {
    const novel = event('novel.delta', { delta: 'hidden' });
    const item = message('', { content: [block('A'), { type: 'novel', text: 'hidden' }] });
    const { provider, streamed, sent } = open([
      [event('web_search_call.searching', {}), novel, completed([item])],
      ok,
    ]);
    const result = await streamed();
    expect(result.text).toBe('A');
    expect(result.message.content).toMatchObject([
      { type: 'opaque', native: { data: { event: novel } } },
      { type: 'text' },
      { type: 'opaque' },
    ]);
    await provider.chat(followUp(result));
    expect(sent[1].body.input).toEqual([user, message('A'), user]);
  });

  test('a refusal is blocked', async () => {
    const { provider } = open([response([message('', { content: [{ type: 'refusal', refusal: 'No.' }] })])]);
    expect(await provider.chatResult('Hi')).toMatchObject({ text: 'No.', finishReason: 'blocked' });
  });

  test.each([
    ['max_output_tokens', 'length'],
    ['content_filter', 'blocked'],
    ['steered', 'unknown'],
  ])('a call broken off by %s has no arguments to run', async (reason, finishReason) => {
    const cut = response([{ ...call, arguments: '', status: 'incomplete' }, { type: 'novel' }], {
      status: 'incomplete',
      incomplete_details: { reason },
    });
    const result = await open([[event('incomplete', { response: cut })]]).streamed();
    expect(result).toMatchObject({ finishReason, rawFinishReason: reason });
    expect(result.toolCalls).toEqual([{ id: 'a', name: 'weather', invalidArguments: '' }]);
  });

  test.each([
    [
      event('failed', { response: { status: 'failed', error: { code: 'server_error', message: 'Oops' } } }),
      'server_error',
    ],
    [event('failed', { response: {} }), 'reply_failed'],
    [{ type: 'error', code: 'rate_limit_exceeded', message: 'Wait' }, 'rate_limited'],
    [event('function_call_arguments.delta', { output_index: 9, delta: '{}' }), 'malformed_reply'],
    [event('in_progress', {}), 'incomplete_stream'],
  ])('a stream that ends on %j fails with %s', async (last, code) => {
    await expect(open([[...indexed, last]]).streamed()).rejects.toMatchObject({ code });
  });
});
