import { getEventListeners } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { createAgent, OutputRetry } from 'sluice-ai/agent';
import { createStructuredClient } from 'sluice-ai/structured';
import { createScriptedProvider } from 'sluice-ai/testing';
import { defineTool } from 'sluice-ai/tools';
import { pipeChat, toChatResponse, toTextResponse } from 'sluice-ai/ui';
import { describe, expect, test, vi } from 'vitest';
import { SimulatedClock } from 'xstate';
import { z } from 'zod';
import { ask, Chat, listen, OUTLETS, readUntil, serve } from './rig.js';

const principal = { tenant: 'acme', subject: 'ann' };
const model = (...replies) => createScriptedProvider(replies);
const stalled = () => model({ text: ['Half', ' more'], stall: { afterDeltas: 1 } });
const schema = z.object({ title: z.string() });
const streamOf = async function* (events) {
  yield* events;
};

function silentTool() {
  const signals = [];
  const tool = defineTool({
    name: 'wait',
    description: 'Never answers.',
    schema: z.object({}),
    sideEffect: false,
    authorize: () => true,
    handler: ({ signal }) => new Promise(() => signals.push(signal)),
  });
  const provider = model({ toolCalls: [{ name: 'wait', arguments: {} }] });
  return { signals, agent: createAgent({ provider, tools: [tool] }) };
}

describe.each(OUTLETS)('through $name', ({ chat: relayChat, text: relayText }) => {
  test.each(['stream', 'streamEvents'])(
    "useChat shows a provider's %s, without its thinking",
    async (method) => {
      const provider = model({ thinking: 'Private', text: ['One "two"', '\n\ndata: 🙂'] });
      const chat = await ask((await serve(relayChat, provider[method]('Hi'))).url);
      expect(chat.status).toBe('ready');
      expect(chat.parts).toMatchObject([{ type: 'text', text: 'One "two"\n\ndata: 🙂', state: 'done' }]);
    },
  );

  test('thinking is sent when asked for', async () => {
    const stream = model({ thinking: 'Hm', text: 'Yes' }).streamEvents('Hi');
    const chat = await ask((await serve(relayChat, stream, { sendThinking: true })).url);
    expect(chat.parts).toMatchObject([{ type: 'reasoning', text: 'Hm' }, { text: 'Yes' }]);
  });

  test.each([
    [{ cut: { afterDeltas: 1 } }, 'connection_failed'],
    [{ end: { afterDeltas: 1 } }, 'incomplete_stream'],
    [{ error: { afterDeltas: 1, message: 'sk-secret' } }, 'server_error'],
    [{ finishReason: 'length' }, 'truncated'],
    [{ finishReason: 'blocked' }, 'blocked'],
  ])('%j is an error for useChat, and breaks plain text', async (fault, code) => {
    const source = () => model({ text: ['Half'], ...fault }).streamEvents('Hi');
    const { url, ended } = await serve(relayChat, source);
    const chat = await ask(url);
    expect([chat.status, chat.text, (await ended).error.code]).toEqual(['error', 'Half', code]);
    expect(chat.error.message).not.toMatch(/secret|scripted/);
    const plain = await serve(relayText, source);
    await expect(fetch(plain.url).then((response) => response.text())).rejects.toThrow(TypeError);
  });

  test('plain text arrives whole, and the host gets it too', async () => {
    const { url, ended } = await serve(
      relayText,
      model({ text: ['a\uD83D', '\uDE42b'], delayMs: 2 }).stream('Hi'),
    );
    const response = await fetch(url);
    expect(response.headers.get('content-type')).toBe('text/plain; charset=utf-8');
    expect([await response.text(), (await ended).result]).toEqual(['a🙂b', 'a🙂b']);
  });

  test('a stop aborts the request, and the host still gets the history and the ledger', async () => {
    const provider = stalled();
    const agent = createAgent({ provider });
    const { url, ended } = await serve(relayChat, (signal) => agent.stream('Hi', { signal }));
    const chat = new Chat(url);
    void chat.sendMessage({ text: 'Hi' });
    await vi.waitFor(() => expect(chat.text).toBe('Half'), 20_000);
    await chat.stop();
    const ending = await ended;
    expect(ending).toMatchObject({ disconnected: true, error: { code: 'cancelled' } });
    expect(ending.ledger.entries).toMatchObject([{ state: 'unknown' }]);
    expect(ending.messages).toEqual([{ role: 'user', content: 'Hi' }]);
    expect(provider.requests[0].signal.aborted).toBe(true);
  });

  test.each(['a function', 'a bare stream'])(
    'a silent tool has heartbeats, and a disconnect cancels %s',
    async (form) => {
      const { agent, signals } = silentTool();
      const clock = new SimulatedClock();
      const make = (signal) => agent.stream('Hi', { principal, signal });
      const { url, ended } = await serve(relayChat, form === 'a function' ? make : make(), { clock });
      const reader = (await fetch(url)).body.getReader();
      await readUntil(reader, 'tool-input-available');
      for (let beat = 0; beat < 4; beat++) {
        clock.increment(15_000);
        expect(await readUntil(reader, '\n\n')).toBe(': heartbeat\n\n');
      }
      await reader.cancel();
      expect((await ended).error.code).toBe('cancelled');
      expect(signals[0].aborted).toBe(true);
      expect(clock.timeouts.size).toBe(0);
    },
  );

  test('a client that does not read pauses the stream, and one that reads again gets it all', async () => {
    const piece = 'x'.repeat(2 ** 16);
    let made = 0;
    const source = async function* () {
      for (; made < 1000; made++) yield piece;
    };
    const response = await fetch((await serve(relayText, source)).url);
    for (let turn = 0; turn < 200; turn++) await setImmediate();
    expect(made).toBeLessThan(500);
    expect((await response.arrayBuffer()).byteLength).toBe(1000 * piece.length);
  });

  test('typed output fills in as one data part', async () => {
    const provider = model({ text: ['{"title":"Lo', 'st par', 'cel"}'], delayMs: 2 });
    const { url, ended } = await serve(
      relayChat,
      createStructuredClient({ provider }).stream('Hi', { schema }),
    );
    const seen = [];
    const chat = await ask(url, { onData: ({ data }) => seen.push(data) });
    expect(seen[0]).toEqual({ final: false, value: { title: 'Lo' } });
    expect(chat.parts).toMatchObject([
      { type: 'data-output', data: { final: true, value: { title: 'Lost parcel' } } },
    ]);
    expect((await ended).ledger.requests).toBe(1);
  });

  test('an answer that could not be stored is not a success', async () => {
    const onEnd = () => Promise.reject(new Error('password'));
    const chat = await ask((await serve(relayChat, model('Yes').stream('Hi'), { onEnd })).url);
    expect(chat.error.message).toBe('The answer could not be completed (callback_failed).');
  });
});

test('a refused answer is taken off the page, and breaks plain text', async () => {
  const validators = [(text, { partial }) => (!partial && text === 'Bad' ? new OutputRetry('Again') : text)];
  const source = () => createAgent({ provider: model('Bad', 'Good'), validators }).stream('Hi');
  expect((await ask((await serve(pipeChat, source)).url)).text).toBe('Good');
  await expect(toTextResponse(source).text()).rejects.toThrow('an answer was withdrawn');
});

test("an agent's typed output can travel without its JSON text", async () => {
  const source = () => createAgent({ provider: model('{"title":"A"}'), output: schema }).stream('Hi');
  const chat = await ask((await serve(pipeChat, source, { sendText: false })).url);
  expect(chat.parts).toMatchObject([{ data: { final: true, value: { title: 'A' } } }]);
  expect(await toTextResponse(source).text()).toBe('{"title":"A"}');
});

test('the host can word an error, and a wording that throws hides nothing', async () => {
  const told = async (errorText) =>
    (await ask((await serve(pipeChat, model({ error: {} }).stream('Hi'), { errorText })).url)).error.message;
  expect(await told(({ code }) => `Oh: ${code}`)).toBe('Oh: server_error');
  expect(await told(() => JSON.parse('{'))).toContain('server_error');
});

test('output that is not JSON is an error chunk', async () => {
  const body = await toChatResponse(streamOf([{ type: 'final_result', data: 1n }])).text();
  expect(body.match(/"type":"\w+"/g)).toEqual(['"type":"start"', '"type":"error"']);
});

test('events that end without their last one are an error', async () => {
  const events = [{ type: 'part_delta', index: 0, kind: 'text', delta: 'Half' }];
  expect((await ask((await serve(pipeChat, streamOf(events))).url)).error.message).toContain(
    'incomplete_stream',
  );
});

test('deltas that are ready together are one frame, under the headers that useChat needs', async () => {
  const response = toChatResponse(streamOf(Array.from({ length: 300 }, () => 'ab')));
  const body = await response.text();
  expect(body.match(/text-delta/g)).toHaveLength(1);
  expect(body.endsWith('data: [DONE]\n\n')).toBe(true);
  expect(response.headers.get('x-vercel-ai-ui-message-stream')).toBe('v1');
});

test('the bytes of snapshots grow in line with the output', async () => {
  const snapshots = function* (count) {
    for (let size = 0; size < count; size++) yield { type: 'partial_output', value: 'x'.repeat(size) };
  };
  const bytes = async (count) => (await toChatResponse(streamOf(snapshots(count))).text()).length;
  expect((await bytes(20_000)) / (await bytes(5000))).toBeLessThan(5);
});

test('a response that nobody reads, or whose client has left, sends nothing', async () => {
  const provider = model('Yes');
  const source = () => provider.stream('Hi');
  toChatResponse(source);
  let report;
  const ended = new Promise((resolve) => (report = resolve));
  await fetch(await listen((_, response) => report(pipeChat(source, response.destroy())))).catch(() => {});
  expect(await ended).toMatchObject({ disconnected: true, error: { code: 'cancelled', effect: 'none' } });
  expect(provider.requests).toEqual([]);
});

test('a source that drops the signal is cancelled after a grace', async () => {
  const provider = stalled();
  const clock = new SimulatedClock();
  const onEnd = vi.fn();
  const reader = toChatResponse(() => provider.stream('Hi'), { clock, onEnd }).body.getReader();
  await readUntil(reader, 'Half');
  await reader.cancel();
  clock.increment(5000);
  expect(provider.requests[0].signal.aborted).toBe(true);
  await vi.waitFor(() => expect(onEnd).toHaveBeenCalledOnce(), 20_000);
});

test("the host's signal cancels with an error chunk, and keeps no listener", async () => {
  const controller = new AbortController();
  const source = (signal) => stalled().stream('Hi', { signal });
  const reader = toChatResponse(source, { signal: controller.signal }).body.getReader();
  await readUntil(reader, 'Half');
  controller.abort();
  expect(await readUntil(reader, '[DONE]')).toContain('"type":"error"');
  expect(getEventListeners(controller.signal, 'abort')).toEqual([]);
});

test('what is not a stream, and an unknown option, are named', async () => {
  expect(() => toChatResponse(Promise.resolve('Yes'))).toThrow('toChatResponse: source must be a stream');
  expect(() => toTextResponse(streamOf([]), { heartbeatMs: 5 })).toThrow('heartbeatMs is not known');
  await expect(pipeChat(streamOf([]), new Response())).rejects.toThrow('pipeChat: response must be');
});
