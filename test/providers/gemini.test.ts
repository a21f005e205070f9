import type { ChatOptions, Message, Messages } from 'sluice-ai';
import { describe, expect, test } from 'vitest';
import { bytes, frames, nextTurn, schema, setUp, streamed, whole } from './anthropic-gemini-fixtures.js';

const chunk = (parts: object[], finishReason?: string, rest?: object) => ({
  candidates: [{ content: { role: 'model', parts }, finishReason }],
  responseId: 'r1',
  ...rest,
});
const call = (args: object, id?: string) => ({ functionCall: { id, name: 'look', args } });
const tools = [{ name: 'look', schema }];
const STAND_IN = 'skip_thought_signature_validator';

describe('requests', () => {
  test('the key is in a header only, and the model cannot leave its place in the path', async () => {
    const { gemini, server, sent } = await setUp([], { model: 'models/a/../b?c' });
    await gemini.chat('Hi');
    await streamed(gemini);
    expect(server.requests.map(({ path }) => path)).toEqual([
      '/v1/models/a%2F..%2Fb%3Fc:generateContent',
      '/v1/models/a%2F..%2Fb%3Fc:streamGenerateContent?alt=sse',
    ]);
    expect(server.requests[0]!.headers['x-goog-api-key']).toBe('test-key');
    expect(sent()).toEqual({ contents: [{ role: 'user', parts: [{ text: 'Hi' }] }] });
  });

  test('system text, media, tools and options take their wire form', async () => {
    const { gemini, sent } = await setUp();
    await gemini.chat(
      [
        { role: 'system', content: 'Be brief.' },
        { role: 'assistant', content: '' },
        { role: 'user', content: [{ type: 'video', mimeType: 'video/mp4', data: bytes, cache: true }] },
      ],
      {
        tools,
        toolChoice: { name: 'look' },
        temperature: 0,
        maxTokens: 50,
        stop: 'END',
        reasoningEffort: 'low',
        providerOptions: { generationConfig: { thinkingConfig: { includeThoughts: true } } },
      },
    );
    expect(sent()).toEqual({
      systemInstruction: { parts: [{ text: 'Be brief.' }] },
      contents: [{ role: 'user', parts: [{ inlineData: { mimeType: 'video/mp4', data: 'AQID' } }] }],
      tools: [{ functionDeclarations: [{ name: 'look', parametersJsonSchema: schema }] }],
      toolConfig: { functionCallingConfig: { mode: 'ANY', allowedFunctionNames: ['look'] } },
      generationConfig: {
        temperature: 0,
        maxOutputTokens: 50,
        stopSequences: ['END'],
        thinkingConfig: { thinkingLevel: 'LOW', includeThoughts: true },
      },
    });
  });

  test('a strict tool asks for validated calls', async () => {
    const { gemini, sent } = await setUp();
    await gemini.chat('Hi', { tools: [{ name: 'look', schema, strict: true }] });
    expect(sent().toolConfig).toEqual({ functionCallingConfig: { mode: 'VALIDATED' } });
  });

  const system: Message = { role: 'system', content: 'Be brief.' };
  test.each<[string, Messages, ChatOptions, string]>([
    ['one call at a time', 'Hi', { tools, parallelToolCalls: false }, 'unsupported'],
    ['the effort max', 'Hi', { reasoningEffort: 'max' }, 'unsupported'],
    ['a late system message', [{ role: 'user', content: 'Hi' }, system], {}, 'unsupported'],
    ['system text alone', [system], {}, 'unsupported'],
    [
      'a second candidate',
      'Hi',
      { providerOptions: { generationConfig: { candidateCount: 2 } } },
      'invalid_request',
    ],
    [
      'a cap in snake case',
      'Hi',
      { providerOptions: { generation_config: { max_output_tokens: 9 } } },
      'invalid_request',
    ],
  ])('%s is refused before anything is sent', async (_name, messages, options, code) => {
    const { gemini, server } = await setUp();
    await expect(gemini.chat(messages, options)).rejects.toMatchObject({ code, effect: 'none' });
    expect(server.requests).toEqual([]);
  });
});

describe('replies', () => {
  const parts = [
    { text: 'Hmm', thought: true },
    { executableCode: { language: 'PYTHON', code: '1' }, thoughtSignature: 's1' },
    { codeExecutionResult: { outcome: 'OUTCOME_OK', output: '1' } },
    { inlineData: { mimeType: 'image/png', data: 'AQID' }, thoughtSignature: 's2' },
    { hologram: { text: 'not an answer' } },
    { text: 'It rains.', thoughtSignature: 's3' },
    { ...call({ city: 'Oslo' }, 'c1'), thoughtSignature: 's4' },
    call({}, 'c2'),
  ];
  const pieces = [
    ...parts.slice(0, 5),
    { text: 'It ' },
    { text: 'rains.' },
    { text: '', thoughtSignature: 's3' },
    ...parts.slice(6),
  ];

  test('every kind of part reads the same buffered or streamed, and goes back unchanged through JSON', async () => {
    const { gemini, sent } = await setUp([
      whole(chunk(parts, 'STOP')),
      frames([...pieces.map((part) => chunk([part])), chunk([{ text: '' }], 'STOP')]),
    ]);
    const result = await gemini.chatResult('Hi');
    expect(result).toMatchObject({
      text: 'It rains.',
      thinking: 'Hmm',
      finishReason: 'tool',
      providerRequestId: 'r1',
    });
    expect(result.message.content[3]).toMatchObject({ type: 'media', mimeType: 'image/png', base64: 'AQID' });
    expect(await streamed(gemini)).toEqual(result);
    await gemini.chat(nextTurn(result));
    expect(sent().contents.slice(1)).toEqual([
      { role: 'model', parts },
      {
        role: 'user',
        parts: ['c1', 'c2'].map((id) => ({
          functionResponse: { id, name: 'look', response: { output: 'done' } },
        })),
      },
    ]);
  });

  test('another protocol gets the text and the calls, and no signature', async () => {
    const { gemini, anthropic, sent } = await setUp([whole(chunk(parts, 'STOP'))]);
    await anthropic.chat(nextTurn(await gemini.chatResult('Hi')));
    expect(sent().messages[1].content).toEqual([
      { type: 'text', text: 'It rains.' },
      { type: 'tool_use', id: 'c1', name: 'look', input: { city: 'Oslo' } },
      { type: 'tool_use', id: 'c2', name: 'look', input: {} },
    ]);
  });

  test('no signature is lost to a later one, or for lack of text, and an unknown event is not sent back', async () => {
    const signed = [
      { text: 'One', thoughtSignature: 's1' },
      { text: '', thoughtSignature: 's2' },
    ];
    const { gemini, sent } = await setUp([frames([{ aside: 'psst' }, chunk(signed, 'STOP')])]);
    const result = await streamed(gemini);
    expect(result.message.content[0]).toMatchObject({
      type: 'opaque',
      native: { data: { event: { aside: 'psst' } } },
    });
    await gemini.chat(nextTurn(result));
    expect(sent().contents[1].parts).toEqual(signed);
  });

  test.each([
    ['MAX_TOKENS', 'length'],
    ['CONTINUATION', 'length'],
    ['SAFETY', 'blocked'],
    ['IMAGE_RECITATION', 'blocked'],
    ['NOT_YET_INVENTED', 'unknown'],
  ])('%s reads as %s', async (rawFinishReason, finishReason) => {
    const { gemini } = await setUp([whole(chunk([], rawFinishReason))]);
    expect(await gemini.chatResult('Hi')).toMatchObject({ finishReason, rawFinishReason });
  });

  test('a blocked prompt ends a stream that has no candidate', async () => {
    const { gemini } = await setUp([frames([{ promptFeedback: { blockReason: 'OTHER' } }])]);
    expect(await streamed(gemini)).toMatchObject({ finishReason: 'blocked', rawFinishReason: 'OTHER' });
  });

  test.each(['MALFORMED_FUNCTION_CALL', 'MISSING_THOUGHT_SIGNATURE', 'OTHER'])(
    '%s is an error',
    async (providerCode) => {
      const { gemini } = await setUp([whole(chunk([], providerCode))]);
      await expect(gemini.chatResult('Hi')).rejects.toMatchObject({ code: 'reply_failed', providerCode });
    },
  );

  test.each<[string, object]>([
    ['no candidate', {}],
    ['two candidates', { candidates: [{ finishReason: 'STOP' }, { index: 1 }] }],
    ['a call in pieces', chunk([{ functionCall: { name: 'look', willContinue: true } }], 'STOP')],
  ])('a reply with %s is malformed', async (_name, body) => {
    const { gemini } = await setUp([whole(body)]);
    await expect(gemini.chatResult('Hi')).rejects.toMatchObject({ code: 'malformed_reply' });
  });

  test("a stream's usage counts tool prompts and thoughts, and its metadata holds grounding but no content", async () => {
    const early = {
      promptTokenCount: 10,
      cachedContentTokenCount: 4,
      thoughtsTokenCount: 5,
      candidatesTokenCount: 1,
    };
    const groundingMetadata = { webSearchQueries: ['rain'] };
    const { gemini } = await setUp([
      frames([
        { candidates: [{ groundingMetadata }], usageMetadata: early },
        chunk([{ text: 'Yes' }], 'STOP', {
          usageMetadata: { toolUsePromptTokenCount: 7, candidatesTokenCount: 2 },
        }),
      ]),
    ]);
    const { usage, providerMetadata } = await streamed(gemini);
    expect(usage).toEqual({
      inputTokens: 17,
      outputTokens: 7,
      totalTokens: 24,
      cacheReadTokens: 4,
      thinkingTokens: 5,
    });
    expect(providerMetadata?.candidates).toEqual([{ groundingMetadata, finishReason: 'STOP' }]);
  });
});

describe('tool calls', () => {
  test('ids that we minted stay with us, and results go back in the order of their calls', async () => {
    const calls = [call({ n: 1 }), call({ n: 2 })];
    const { gemini, sent } = await setUp([whole(chunk(calls, 'STOP'))]);
    const { message, toolCalls } = await gemini.chatResult('Hi');
    await gemini.chat([
      { role: 'user', content: 'Hi' },
      message,
      {
        role: 'tool',
        content: [{ type: 'tool_result', callId: toolCalls[1]!.id, content: 'no', isError: true }],
      },
      { role: 'tool', content: [{ type: 'tool_result', callId: toolCalls[0]!.id, content: { n: 1 } }] },
    ]);
    const responses = [{ output: { n: 1 } }, { error: 'no' }];
    expect(sent().contents.slice(1)).toEqual([
      { role: 'model', parts: calls },
      {
        role: 'user',
        parts: responses.map((response) => ({ functionResponse: { name: 'look', response } })),
      },
    ]);
  });

  test('a model that demands signatures gets the stand-in for the first unsigned call of an older one', async () => {
    const { gemini, sent } = await setUp([whole(chunk([call({}), call({})], 'STOP'))], {
      model: 'gemini-3-flash',
    });
    await gemini.chat(nextTurn(await gemini.chatResult('Hi')));
    expect(sent().contents[1].parts).toEqual([{ ...call({}), thoughtSignature: STAND_IN }, call({})]);
  });

  test('a call with invalid arguments goes back with an object', async () => {
    const { gemini, sent } = await setUp([{ toolCalls: [{ name: 'look', arguments: '{"ci' }] }]);
    const result = await gemini.chatResult('Hi');
    expect(result.toolCalls[0]!.invalidArguments).toBe('{"ci');
    await gemini.chat(nextTurn(result));
    expect(sent().contents[1].parts[0].functionCall).toEqual({ name: 'look', args: {} });
  });

  test('__proto__ in arguments is inert data, there and back', async () => {
    const written = '{"__proto__":{"admin":true}}';
    const { gemini, sent } = await setUp([whole(chunk([call(JSON.parse(written))], 'STOP'))]);
    const result = await gemini.chatResult('Hi');
    expect(result.toolCalls[0]!.arguments).not.toHaveProperty('admin');
    await gemini.chat(nextTurn(result));
    expect(JSON.stringify(sent().contents[1].parts[0].functionCall.args)).toBe(written);
  });
});
