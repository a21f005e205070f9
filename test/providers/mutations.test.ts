import * as fc from 'fast-check';
import { AiProviderError, createRegistry } from 'sluice-ai';
import { createScriptedServer } from 'sluice-ai/testing';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { collect, MODEL, PROTOCOLS } from '../support/protocols.js';

const RUNS = Number(process.env.MUTATION_RUNS ?? 300);

const SCRIPT = {
  thinking: ['Let me ', 'see.'],
  text: ['It is ', 'raining.'],
  toolCalls: [
    { name: 'weather', arguments: { city: 'Bergen' } },
    { name: 'clock', arguments: {} },
  ],
};

/** Blocks that the scripted server does not send, for a mutation to put anywhere. */
const BLOCKS = {
  'openai-chat': [
    { content: [{ type: 'thinking', thinking: [{ type: 'text', text: 'Hm' }] }] },
    { reasoning_details: [{ type: 'reasoning.text', text: 'Hm', signature: 's' }], annotations: [{}] },
    { audio: { data: 'AAAA', transcript: 'Hi' }, executed_tools: [{ type: 'search' }], refusal: 'No' },
    { images: [{ type: 'image_url', image_url: { url: 'data:image/png;base64,AAAA' } }], extra_content: {} },
  ],
  'openai-responses': [
    { type: 'function_call', call_id: 'c' },
    { type: 'web_search_call', id: 'w' },
    { type: 'image_generation_call', result: 'AAAA' },
    { type: 'compaction', encrypted_content: 'e' },
    { type: 'refusal', refusal: 'No' },
  ],
  anthropic: [
    { type: 'server_tool_use', id: 's', name: 'web_search', input: {} },
    { type: 'redacted_thinking', data: 'd' },
    { type: 'compaction', content: 'So far' },
    { type: 'citations_delta', citation: {} },
  ],
  gemini: [
    { inlineData: { mimeType: 'image/png', data: 'AAAA' } },
    { executableCode: { code: '1' } },
    { toolCall: { toolType: 'SEARCH' } },
  ],
};

const nested = (depth) => (depth === 0 ? {} : { a: nested(depth - 1) });
/** It stands for a number that JSON can spell and JavaScript cannot hold. */
const HUGE = 'HUGE';
const VALUES = [
  null,
  true,
  0,
  -1,
  1.5,
  HUGE,
  '',
  '\n',
  '\ud83d',
  'constructor',
  '{',
  '{"n":1e999}',
  [],
  [null],
  [[]],
  {},
];

const mutations = (protocol) =>
  fc.array(
    fc.record({
      place: fc.noBias(fc.nat()),
      kind: fc.constantFrom('replace', 'replace', 'remove', 'repeat', 'graft', 'extend'),
      value: fc.oneof(
        { weight: 4, arbitrary: fc.constantFrom(...VALUES, JSON.parse('{"__proto__":{"text":1}}')) },
        fc.constantFrom(...BLOCKS[protocol]),
        fc.integer({ min: 56, max: 63 }).map(nested),
      ),
      from: fc.noBias(fc.nat()),
    }),
    { minLength: 1, maxLength: 4 },
  );

const placesIn = (holder) =>
  Object.entries(holder).flatMap(([key, value]) => [
    [holder, key],
    ...(value && typeof value === 'object' && key !== 'a' ? placesIn(value) : []),
  ]);

function mutated(documents, steps) {
  const copy = structuredClone(documents);
  for (const { place, kind, value, from } of steps) {
    const places = placesIn(copy);
    if (places.length === 0) break;
    const [holder, key] = places[place % places.length];
    const [donor, name] = places[from % places.length];
    const other = structuredClone(kind === 'graft' ? donor[name] : value);
    if (kind === 'replace' || kind === 'graft') holder[key] = other;
    else if (Array.isArray(holder)) {
      const items = {
        remove: [],
        repeat: [holder[key], structuredClone(holder[key])],
        extend: [other, holder[key]],
      };
      holder.splice(Number(key), 1, ...items[kind]);
    } else if (kind === 'remove') delete holder[key];
    else holder.unknown = other;
  }
  return copy.map((document) => JSON.stringify(document).replaceAll(`"${HUGE}"`, '1e999'));
}

const registry = createRegistry();
let server;
beforeAll(async () => void (server = await createScriptedServer(() => SCRIPT)));
afterAll(() => Promise.all([registry.close(), server.close()]));

const providerOver = (row, fetch) => row.create({ baseUrl: server.baseUrl, model: MODEL, registry, fetch });
const answering = (row, body, type) =>
  providerOver(row, async () => new Response(body, { headers: { 'content-type': type } }));

/** The JSON documents of a sound reply: its body, or each of its frames. */
async function recorded(row, stream) {
  let text;
  const provider = providerOver(row, async (url, init) => {
    const response = await fetch(url, init);
    return new Response((text = await response.text()), response);
  });
  await (stream ? collect(provider.streamEvents('Hi')) : provider.chatResult('Hi'));
  const documents = stream ? [...text.matchAll(/^data: (\{.*)/gm)].map(([, data]) => data) : [text];
  return documents.map((document) => JSON.parse(document));
}

async function streamedResult(provider) {
  const events = await collect(provider.streamEvents('Hi'));
  const { result } = events.pop();
  const at = (index) => events.filter((event) => event.index === index);
  for (const [index, part] of result.message.content.entries()) {
    const [start, ...deltas] = at(index);
    expect([start.type, deltas.pop()]).toEqual(['part_start', { type: 'part_end', index, part }]);
    expect(deltas.filter(({ delta }) => typeof delta !== 'string')).toEqual([]);
    const written = deltas.map(({ delta }) => delta).join('');
    expect(part.text ?? written).toBe(written);
  }
  return result;
}

function expectSound(result) {
  const {
    text,
    thinking,
    finishReason,
    rawFinishReason = '',
    providerRequestId = '',
    usage,
    message,
  } = result;
  for (const each of [text, thinking, rawFinishReason, providerRequestId]) expect(each).toBeTypeOf('string');
  expect(['stop', 'length', 'blocked', 'tool', 'unknown']).toContain(finishReason);
  expect(Object.values(usage).filter((count) => !Number.isInteger(count) || count < 0)).toEqual([]);
  for (const call of result.toolCalls) expect('arguments' in call).not.toBe('invalidArguments' in call);
  expect(JSON.parse(JSON.stringify(message))).toStrictEqual(message);
}

/** Each protocol must get as far as sending it. */
async function expectAcceptedAsHistory(takers, { message, toolCalls }) {
  const results = toolCalls.map(({ id }) => ({ type: 'tool_result', callId: id, content: 'Done' }));
  const next = results.length > 0 ? { role: 'tool', content: results } : { role: 'user', content: 'Go on' };
  for (const taker of takers) {
    const { finishReason } = await taker.chatResult([{ role: 'user', content: 'Hi' }, message, next]);
    expect(finishReason).toBe('tool');
  }
}

describe.each(PROTOCOLS)('$protocol', (row) => {
  test.each([
    ['buffered', false],
    ['streamed', true],
  ])(
    'a mutated reply, %s, is a typed error, or a sound result that every protocol takes as history',
    { timeout: 120_000 },
    async (_name, stream) => {
      const documents = await recorded(row, stream);
      const takers = await Promise.all(
        PROTOCOLS.map(async (each) =>
          answering(each, JSON.stringify((await recorded(each, false))[0]), 'application/json'),
        ),
      );
      const seen = new Set();

      const property = fc.property(mutations(row.protocol), async (steps) => {
        const texts = mutated(documents, steps);
        const outcome = await (
          stream
            ? streamedResult(
                answering(row, texts.map((text) => `data: ${text}\n\n`).join(''), 'text/event-stream'),
              )
            : answering(row, texts.join(''), 'application/json').chatResult('Hi')
        ).catch((error) => {
          if (error instanceof AiProviderError) return error;
          throw error;
        });
        seen.add(outcome.code ?? 'result');
        // Those are the words for an exception that a codec did not mean to throw.
        expect(String(outcome.code && outcome.message)).not.toContain('breaks its protocol');
        if (outcome instanceof Error) return;
        expectSound(outcome);
        await expectAcceptedAsHistory(takers, outcome);
      });

      await fc.assert(property, { seed: 9, numRuns: RUNS });
      expect([...seen]).toEqual(expect.arrayContaining(['result', 'malformed_reply']));
    },
  );
});
