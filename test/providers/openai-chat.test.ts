import { createOpenAICompatibleProvider } from 'sluice-ai';
import { describe, expect, test } from 'vitest';
import { bytes, followUp, harness, user, weather } from './openai-harness.js';

const open = harness(createOpenAICompatibleProvider);
const chunk = (delta, finish_reason?) => ({ id: 'c1', choices: [{ index: 0, delta, finish_reason }] });
const whole = (message, finish_reason = 'stop', rest = {}) => ({
  choices: [{ message, finish_reason }],
  ...rest,
});
const ok = whole({ content: 'ok' });
const piece = (index, id, name, json) => ({ index, id, function: { name, arguments: json } });
const calling = (pieces, reason = 'tool_calls') => [
  ...pieces.map((each) => chunk({ tool_calls: [each] })),
  chunk({}, reason),
];
const _ = undefined;

describe('requests', () => {
  test('a plain prompt sends no field that was not asked for', async () => {
    const { provider, sent } = open([ok]);
    await provider.chat('Hi');
    expect(sent[0].body).toEqual({ model: 'm', messages: [user] });
  });

  test('options and tools go under their wire names', async () => {
    const { provider, sent } = open([ok]);
    await provider.chat('Hi', {
      temperature: 0,
      topP: 0.5,
      stop: 'END',
      reasoningEffort: 'low',
      tools: [weather],
      toolChoice: { name: 'weather' },
      parallelToolCalls: false,
    });
    expect(sent[0].body).toEqual({
      model: 'm',
      messages: [user],
      temperature: 0,
      top_p: 0.5,
      stop: ['END'],
      reasoning_effort: 'low',
      tools: [{ type: 'function', function: { name: 'weather', parameters: weather.schema } }],
      tool_choice: { type: 'function', function: { name: 'weather' } },
      parallel_tool_calls: false,
    });
  });

  test('images, PDFs and audio go inline', async () => {
    const { provider, sent } = open([ok]);
    const content = [
      { type: 'image', mimeType: 'image/png', data: bytes },
      { type: 'pdf', mimeType: 'application/pdf', data: bytes },
      { type: 'audio', mimeType: 'audio/mpeg', data: bytes },
    ];
    await provider.chat([{ role: 'user', content }]);
    expect(sent[0].body.messages[0].content).toEqual([
      { type: 'image_url', image_url: { url: 'data:image/png;base64,AQID' } },
      { type: 'file', file: { filename: 'document.pdf', file_data: 'data:application/pdf;base64,AQID' } },
      { type: 'input_audio', input_audio: { data: 'AQID', format: 'mp3' } },
    ]);
  });

  test.each([
    ['image', 'image/heic'],
    ['audio', 'audio/flac'],
    ['video', 'video/mp4'],
  ])('%s of the type %s is refused before sending', async (type, mimeType) => {
    const { provider, sent } = open([]);
    await expect(
      provider.chat([{ role: 'user', content: [{ type, mimeType, data: bytes }] }]),
    ).rejects.toMatchObject({ code: 'unsupported', effect: 'none' });
    expect(sent).toEqual([]);
  });

  test('a cache mark is sent only beside prompt_cache_options', async () => {
    const { provider, sent } = open([ok, ok]);
    const messages = [{ role: 'user', content: [{ type: 'text', text: 'Hi', cache: true }] }];
    await provider.chat(messages);
    await provider.chat(messages, { providerOptions: { prompt_cache_options: { mode: 'explicit' } } });
    expect(sent.map(({ body }) => body.messages[0].content[0].prompt_cache_breakpoint)).toEqual([
      _,
      { mode: 'explicit' },
    ]);
  });

  test.each([
    ['api.openai.com', {}, 'max_completion_tokens', true, 'authorization'],
    ['mine.openai.azure.com', {}, 'max_completion_tokens', true, 'api-key'],
    ['api.groq.com', {}, 'max_completion_tokens', true, 'authorization'],
    ['api.mistral.ai', {}, 'max_tokens', false, 'authorization'],
    ['api.openai.com.gateway.test', {}, 'max_tokens', true, 'authorization'],
    [
      'gateway.test',
      { maxTokensField: 'max_completion_tokens', streamOptions: false, apiKeyHeader: 'api-key' },
      'max_completion_tokens',
      false,
      'api-key',
    ],
  ])('%s with %j gets the fields and header that it takes', async (host, options, cap, asksUsage, header) => {
    const { streamed, sent } = open([[chunk({ content: 'ok' }, 'stop')]], {
      baseUrl: `https://${host}/v1`,
      ...options,
    });
    await streamed({ maxTokens: 7 });
    expect(sent[0].body).toEqual({
      model: 'm',
      messages: [user],
      stream: true,
      [cap]: 7,
      ...(asksUsage && { stream_options: { include_usage: true } }),
    });
    expect(['authorization', 'api-key'].filter((name) => sent[0].headers.has(name))).toEqual([header]);
  });

  test('a host with no JSON Schema output does not declare it', () => {
    expect(open([], { baseUrl: 'https://api.deepseek.com' }).provider.capabilities.jsonOutput).toBe(false);
    expect(open([]).provider.capabilities.jsonOutput).toBe(true);
  });
});

describe('history', () => {
  test.each([
    ['gateway.test', { reasoning: 'Hm' }, { reasoning: 'Hm' }],
    ['api.deepseek.com', { reasoning_content: 'Hm' }, { reasoning_content: 'Hm' }],
    ['api.deepseek.com', {}, { reasoning_content: '' }],
    ['api.openai.com', { reasoning_content: 'Hm' }, {}],
    ['api.groq.com', { reasoning: 'Hm' }, {}],
  ])('%s gets the reasoning %j back as %j', async (host, received, echoed) => {
    const { provider, sent } = open([whole({ content: 'A', ...received }), ok], {
      baseUrl: `https://${host}/v1`,
    });
    await provider.chat(followUp(await provider.chatResult('Hi')));
    expect(sent[1].body.messages[1]).toEqual({ role: 'assistant', content: 'A', ...echoed });
  });

  test('thinking that came as content goes back as content', async () => {
    const content = [
      { type: 'thinking', thinking: [{ type: 'text', text: 'Hm' }] },
      { type: 'text', text: 'A' },
    ];
    const { provider, sent } = open([whole({ content }), ok]);
    await provider.chat(followUp(await provider.chatResult('Hi')));
    expect(sent[1].body.messages[1].content).toEqual(content);
  });

  test('signed reasoning counts once, streams to the same message, and survives JSON', async () => {
    const detail = (fields) => ({ type: 'reasoning.text', index: 0, ...fields });
    const call = {
      id: 'a',
      type: 'function',
      function: { name: 'weather', arguments: '{"n":1}' },
      extra_content: { google: { thought_signature: 'g' } },
    };
    const details = [detail({ text: 'Let me look', signature: 'sig' })];
    const { provider, streamed, sent } = open([
      [
        chunk({ reasoning: 'Let me', reasoning_details: [detail({ text: 'Let me', signature: '' })] }),
        chunk({ reasoning: ' look', reasoning_details: [detail({ text: ' look' })] }),
        chunk({ reasoning_details: [detail({ signature: 'sig' })] }),
        ...calling([call]),
      ],
      whole({ reasoning: 'Let me look', reasoning_details: details, tool_calls: [call] }, 'tool_calls'),
      ok,
    ]);
    const result = await streamed();
    expect(result.thinking).toBe('Let me look');
    expect(JSON.stringify(result.message).match(/Let me/g)).toHaveLength(1);
    expect(await provider.chatResult('Hi')).toEqual(result);
    await provider.chat(followUp(result));
    expect(sent[2].body.messages.slice(1)).toEqual([
      { role: 'assistant', content: null, reasoning_details: details, tool_calls: [call] },
      { role: 'tool', tool_call_id: 'a', content: '{"degrees":21}' },
    ]);
  });

  test("another protocol's thinking is left out, and a message of nothing else is dropped", async () => {
    const { provider, sent } = open([ok]);
    const native = { protocol: 'anthropic', data: { field: 'reasoning', signature: 's' } };
    const foreign = [
      { type: 'thinking', text: 'Hm', native },
      { type: 'opaque', native },
    ];
    await provider.chat([
      user,
      { role: 'assistant', content: foreign },
      user,
      { role: 'assistant', content: [...foreign, { type: 'text', text: 'A' }] },
      user,
    ]);
    expect(sent[0].body.messages).toEqual([user, user, { role: 'assistant', content: 'A' }, user]);
  });

  test('a broken call with a foreign id goes back in a form that is accepted', async () => {
    const { provider, sent } = open([ok, ok], { callIdFormat: 'mistral' });
    const history = [
      user,
      {
        role: 'assistant',
        content: [{ type: 'tool_call', id: 'toolu_01', name: 'weather', invalidArguments: '{"ci' }],
      },
      {
        role: 'tool',
        content: [{ type: 'tool_result', callId: 'toolu_01', content: 'Cut off', isError: true }],
      },
    ];
    await provider.chat(history);
    await provider.chat(history);
    const [, { tool_calls: calls }, answer] = sent[0].body.messages;
    expect(calls).toMatchObject([
      { id: expect.stringMatching(/^[a-z\d]{9}$/), function: { arguments: '{}' } },
    ]);
    expect(answer).toEqual({ role: 'tool', tool_call_id: calls[0].id, content: 'Error: Cut off' });
    expect(sent[1].body).toEqual(sent[0].body);
  });
});

describe('fragments of tool calls', () => {
  const [one, two] = ['{"n":1}', '{"n":2}'];

  test.each([
    [
      'are interleaved',
      [piece(0, 'a', 'f', '{"n"'), piece(1, 'b', 'f', '{"n"'), piece(0, _, _, ':1}'), piece(1, _, _, ':2}')],
    ],
    ['have no index', [piece(_, 'a', 'f', '{"n"'), piece(_, _, _, ':1}'), piece(_, 'b', 'f', two)]],
    ['have no index and no id', [piece(_, _, 'f', one), piece(_, _, 'f', two)]],
    ['reuse an index', [piece(0, 'a', 'f', '{"n"'), piece(0, 'b', 'f', two), piece(0, 'a', _, ':1}')]],
    [
      'reuse an id',
      [piece(0, 'a', 'f', ''), piece(1, 'a', 'f', ''), piece(0, 'a', _, one), piece(1, 'a', _, two)],
    ],
    ['reuse both', [piece(0, 'a', 'f', one), piece(0, 'a', 'f', ''), piece(0, _, _, two)]],
    [
      'repeat the name',
      [
        piece(0, 'a', 'f', '{"n"'),
        piece(0, 'a', 'f', ':1}'),
        piece(0, 'a', 'f', ''),
        piece(1, 'b', 'f', two),
      ],
    ],
    ['give the name late', [piece(0, 'a', _, ''), piece(0, _, 'f', one), piece(1, 'b', 'f', two)]],
  ])('stay apart when they %s', async (_how, pieces) => {
    const { toolCalls } = await open([calling(pieces)]).streamed();
    expect(toolCalls).toMatchObject([
      { name: 'f', arguments: { n: 1 } },
      { name: 'f', arguments: { n: 2 } },
    ]);
    expect(toolCalls[0].id).not.toBe(toolCalls[1].id);
  });

  test('100,000 characters, each beside the name, make one call', async () => {
    const value = { text: '}"'.repeat(33_333) };
    const pieces = JSON.stringify(value)
      .split('')
      .map((character) => piece(0, 'a', 'f', character));
    expect((await open([calling(pieces)]).streamed()).toolCalls).toEqual([
      { id: 'a', name: 'f', arguments: value },
    ]);
  });

  test.each([
    ['', 'tool_calls', { arguments: {} }],
    ['', 'length', { invalidArguments: '' }],
    ['{"n":', 'length', { invalidArguments: '{"n":' }],
  ])('the arguments %j that end on %s read as %j', async (json, reason, read) => {
    const { toolCalls } = await open([
      [...calling([piece(0, 'a', 'f', json)], reason), { type: 'novel' }],
    ]).streamed();
    expect(toolCalls).toEqual([{ id: 'a', name: 'f', ...read }]);
  });

  test('__proto__ in arguments is data', async () => {
    const { toolCalls } = await open([
      calling([piece(0, 'a', 'f', '{"__proto__":{"admin":true}}')]),
    ]).streamed();
    expect(Object.keys(toolCalls[0].arguments)).toEqual(['__proto__']);
    expect(toolCalls[0].arguments.admin).toBeUndefined();
  });
});

describe('replies', () => {
  test('a refusal is blocked', async () => {
    const result = await open([[chunk({ refusal: 'No.' }), chunk({}, 'stop')]]).streamed();
    expect(result).toMatchObject({ text: 'No.', finishReason: 'blocked', rawFinishReason: 'refusal' });
  });

  test.each([
    [chunk({}, 'error'), 'reply_failed'],
    [chunk({}, 'insufficient_system_resource'), 'server_error'],
    [{ choices: [{ error: { code: 429, message: 'Slow down' } }] }, 'rate_limited'],
    [{ choices: [], x_groq: { error: 'Stopped early' } }, 'reply_failed'],
    [chunk({ content: 5 }), 'malformed_reply'],
    [chunk({ tool_calls: [piece(0, 'a', _, '{}')] }, 'tool_calls'), 'malformed_reply'],
  ])('%j fails with %s', async (frame, code) => {
    await expect(open([[chunk({ content: 'Half' }), frame]]).streamed()).rejects.toMatchObject({ code });
  });

  test.each([
    [15, 5],
    [18, 8],
  ])('reasoning is billed once when the total is %i', async (total_tokens, outputTokens) => {
    const usage = {
      prompt_tokens: 10,
      completion_tokens: 5,
      total_tokens,
      prompt_tokens_details: { cached_tokens: 4 },
      completion_tokens_details: { reasoning_tokens: 3 },
    };
    const result = await open([{ ...ok, usage }]).provider.chatResult('Hi');
    expect(result.usage).toEqual({
      inputTokens: 10,
      outputTokens,
      totalTokens: total_tokens,
      cacheReadTokens: 4,
      thinkingTokens: 3,
    });
  });

  test('unknown blocks and events are kept, but are not text and are not sent back', async () => {
    const novel = { type: 'novel', text: 'hidden' };
    const { provider, streamed, sent } = open([
      [novel, chunk({ content: [novel] }), chunk({ content: 'A' }, 'stop')],
      ok,
    ]);
    const result = await streamed();
    expect(result.text).toBe('A');
    expect(result.message.content.map((part) => part.native?.data)).toEqual([
      { event: novel },
      { block: novel },
      _,
    ]);
    expect(result.providerMetadata).toEqual({ id: 'c1' });
    await provider.chat(followUp(result));
    expect(sent[1].body.messages[1]).toEqual({ role: 'assistant', content: 'A' });
  });

  test('speech and images become parts of their own', async () => {
    const images = [{ type: 'image_url', image_url: { url: 'data:image/png;base64,AQID' } }];
    const frames = [
      chunk({ audio: { transcript: 'Hel', data: 'AQ==' } }),
      chunk({ audio: { transcript: 'lo', data: 'AgM=' } }),
      chunk({ images }, 'stop'),
    ];
    expect((await open([frames]).streamed()).message.content).toEqual([
      { type: 'speech', text: 'Hello', base64: 'AQID' },
      { type: 'media', mimeType: 'image/png', base64: 'AQID' },
    ]);
  });
});
