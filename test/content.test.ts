import * as fc from 'fast-check';
import { defineProvider, type Message, type Part } from 'sluice-ai';
import { describe, expect, test } from 'vitest';
import { failureOf, OPENAI_CHAT, PROTOCOLS, setUp } from './support/protocols.js';

const GEMINI = PROTOCOLS.find((row) => row.protocol === 'gemini')!;

const data = Uint8Array.of(137, 80, 78, 71, 251, 255, 254);
const base64 = Buffer.from(data).toString('base64');
const image = { type: 'image', mimeType: 'image/png', data } as const;
const file = { type: 'file', filename: 'notes.md', text: 'Some notes' } as const;
const MEDIA: Part[] = [
  image,
  { type: 'pdf', mimeType: 'application/pdf', data },
  { type: 'audio', mimeType: 'audio/wav', data },
  { type: 'video', mimeType: 'video/mp4', data },
];

const asUser = (...content: object[]) => [{ role: 'user', content }] as Message[];

/** The text that a part becomes, as every provider receives it. */
async function asText(part: object): Promise<string> {
  const echo = defineProvider({
    name: 'echo',
    send: async ({ messages }) => (messages[0]!.content[0] as { text: string }).text,
  });
  return echo.chat(asUser(part));
}

describe.each(PROTOCOLS)('$protocol', (row) => {
  test('media is sent inline if its kind is declared, and refused before sending if not', async () => {
    const { provider, server } = await setUp(row, () => 'Hi');
    expect(provider.capabilities.inputs).toContain('image');
    for (const part of MEDIA) {
      const before = server.requests.length;
      const outcome = await provider.chat(asUser(part)).catch((error) => error.code);
      const sent = server.requests.slice(before).map(({ body }) => JSON.stringify(body).includes(base64));
      const declared = provider.capabilities.inputs!.some((kind) => kind === part.type);
      expect([outcome, sent]).toEqual(declared ? ['Hi', [true]] : ['unsupported', []]);
    }
  });

  test('bytes, a view of larger bytes and stored base64 make the same request', async () => {
    const { provider, server } = await setUp(row, () => 'Hi');
    const view = Buffer.concat([data, data, data]).subarray(7, 14);
    for (const form of [data, view, { base64 }])
      await provider.chat(asUser({ ...image, data: form }, { type: 'text', text: '\u4e16\u754c' }, image));

    const bodies = new Set(server.requests.map(({ body }) => JSON.stringify(body)));
    expect([...bodies]).toEqual([expect.stringContaining('\u4e16\u754c')]);
  });

  test('files and JSON values are sent as text', async () => {
    const { provider, server } = await setUp(row, ['Hi']);
    await provider.chat(asUser({ ...file, language: 'md' }, { type: 'json', value: [1, null] }));

    const body = JSON.stringify(server.requests[0]!.body);
    expect(body).toContain(JSON.stringify('File: notes.md\n```md\nSome notes\n```').slice(1, -1));
    expect(body).toContain('[1,null]');
  });

  test('allowedInputs narrows the kinds', async () => {
    const { provider } = await setUp(row, ['Hi'], { allowedInputs: ['text'] });
    expect(provider.capabilities.inputs).toEqual(['text']);
    for (const part of [image, file, { type: 'json', value: 1 }])
      expect(await failureOf(provider.chat(asUser(part)))).toMatchObject({
        code: 'unsupported',
        effect: 'none',
      });
    expect(await provider.chat('Hello')).toBe('Hi');
  });
});

const cycle: unknown[] = [];
cycle.push(cycle);

test.each<[string, object]>([
  ['data', { ...image, data: 'https://example.test/private.png' }],
  ['data', { ...image, data: new URL('https://example.test/private.png') }],
  ['data', { ...image, data: './private.png' }],
  ['data', { ...image, data: `data:image/png;base64,${base64}` }],
  ['data', { ...image, data: { fileId: 'private' } }],
  ['data', { ...image, data: new Uint8Array() }],
  ['data', { ...image, data: { base64: 'AAAA","private":"AAAA' } }],
  ['data', { ...image, data: { base64: 'AAAA\nAAAA' } }],
  ['url', { ...image, url: 'https://example.test/private.png' }],
  ['mimeType', { ...image, mimeType: 'image/svg+xml' }],
  ['mimeType', { ...image, mimeType: 'application/pdf' }],
  ['mimeType', { type: 'pdf', mimeType: 'application/zip', data }],
  ['mimeType', { type: 'image', data }],
  ['type', { type: 'image_url', image_url: { url: 'private' } }],
  ['type', { type: 'constructor' }],
  ['type', { type: 'thinking', text: 'private' }],
  ['path', { ...file, path: 'private' }],
  ['filename', { ...file, filename: '../private' }],
  ['filename', { ...file, filename: '/private' }],
  ['filename', { ...file, filename: 'C:\\private' }],
  ['filename', { ...file, filename: 'private\n```' }],
  ['filename', { ...file, filename: 'private\u202e' }],
  ['filename', { ...file, filename: '..' }],
  ['language', { ...file, language: 'private\n```' }],
  ['text', { ...file, text: data }],
  ['value', { type: 'json' }],
  ['value.at', { type: 'json', value: { at: new Date(0) } }],
  ['value[0]', { type: 'json', value: [NaN] }],
  ['__proto__', JSON.parse('{"type":"text","text":"private","__proto__":{}}')],
])('a part with a bad %s is refused before sending (%#)', async (field, part) => {
  const { provider, server } = await setUp(GEMINI);
  const error = await failureOf(provider.chat(asUser(part)));

  expect(error).toMatchObject({
    code: 'invalid_request',
    message: expect.stringContaining(`messages[0].content[0].${field} `),
  });
  expect(error.message).not.toContain('private');
  expect(server.connections).toBe(0);
});

test('a JSON value that contains itself is refused', async () => {
  expect(await failureOf(asText({ type: 'json', value: cycle }))).toMatchObject({
    code: 'request_too_large',
  });
});

test.each(['system', 'assistant', 'tool'] as const)('media is refused in the role %s', async (role) => {
  const { provider } = await setUp(GEMINI);
  for (const part of MEDIA)
    expect((await failureOf(provider.chat([{ role, content: [part] }]))).message).toContain(
      'content[0].type',
    );
});

test("a stored history's base64 cannot write into the request", async () => {
  const { provider, server } = await setUp(GEMINI, ['Hi']);
  const forged = 'AAAA","extra":"';
  const native = { protocol: 'gemini', data: {} } as const;
  await provider.chat([
    { role: 'user', content: 'Draw' },
    { role: 'assistant', content: [{ type: 'media', mimeType: 'image/png', base64: forged, native }] },
    { role: 'user', content: 'Again' },
  ]);

  expect(JSON.stringify(server.requests[0]!.body)).toContain(JSON.stringify(forged));
});

test("a MIME type may have another case, parameters or a browser's name", async () => {
  const { provider, server } = await setUp(GEMINI, ['Hi']);
  await provider.chat(asUser({ ...image, mimeType: 'Image/JPG; q=1' }));
  expect(JSON.stringify(server.requests[0]!.body)).toContain('"image/jpeg"');
});

test.each([
  ['maxMediaBytes', data.length, asUser(image)],
  ['maxMediaBytes', data.length, asUser({ ...image, data: { base64 } })],
  ['maxParts', 3, [...asUser(file, file), ...asUser(file)]],
  ['maxMessages', 2, [...asUser(file), ...asUser(file)]],
])('%s admits %i, and no more', async (option, size, messages) => {
  const { another } = await setUp(OPENAI_CHAT, ['Hi']);

  expect(await another({ [option]: size }).chat(messages)).toBe('Hi');
  expect(await failureOf(another({ [option]: size - 1 }).chat(messages))).toMatchObject({
    code: 'request_too_large',
    message: expect.stringContaining(option),
  });
});

test("a file's text cannot break out of its wrapper", async () => {
  const texts = fc.string({ unit: fc.constantFrom('`', '```', '\n', '\r', ' ', '~~~', 'a'), maxLength: 20 });
  const property = fc.property(texts, async (text) => {
    const [, fence, inside] = /^File: notes\.md\n(`{3,})\n(.*)\n\1$/s.exec(await asText({ ...file, text }))!;
    expect(inside).toBe(text);
    expect(text).not.toContain(fence);
  });
  await fc.assert(property, { seed: 1 });
});

test('__proto__ in a JSON value is inert data', async () => {
  const text = '{"__proto__":{"polluted":1},"constructor":{"prototype":{"polluted":1}}}';

  expect(await asText({ type: 'json', value: JSON.parse(text) })).toBe(text);
  expect({}).not.toHaveProperty('polluted');
});

test('what the caller changes after the call does not reach the request', async () => {
  const { provider, server } = await setUp(OPENAI_CHAT, ['Hi']);
  const part = { ...image, data: data.slice() };
  const stream = provider.stream(asUser(part));
  part.data.fill(0);
  await stream.next();

  expect(JSON.stringify(server.requests[0]!.body)).toContain(base64);
});

test.each(["Ann's notes.txt", 'Q&A #2.md', 'Program~1.cs'])('a file may be called %s', async (filename) => {
  expect(await asText({ ...file, filename })).toContain(`File: ${filename}\n`);
});
