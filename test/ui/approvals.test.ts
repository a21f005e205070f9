import { DatabaseSync } from 'node:sqlite';
import { createRegistry } from 'sluice-ai';
import { createAgent, defineOutput, OutputRetry } from 'sluice-ai/agent';
import { sqliteStore } from 'sluice-ai/store';
import { createScriptedProvider } from 'sluice-ai/testing';
import { defineTool } from 'sluice-ai/tools';
import { pipeChat, readChatRequest, toChatResponse } from 'sluice-ai/ui';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { until } from '../support/protocols.js';
import { ask, Chat, listen } from './rig.js';

const refund = (cents) => ({ id: 'reused', name: 'refund', arguments: { cents } });
const answer = (sound) => ({ name: 'final_result', arguments: { sound } });

/** A backend whose every `replica()` shares only the database. */
async function backend({
  calls = [refund(5)],
  pay = () => 'paid',
  execution = 'requires-approval',
  output,
  authorize = () => true,
} = {}) {
  const store = await sqliteStore(new DatabaseSync(':memory:'));
  const paid = [];
  const endings = [];
  const tool = defineTool({
    name: 'refund',
    description: 'Refunds.',
    schema: z.object({ cents: z.number() }),
    sideEffect: true,
    execution,
    authorize,
    handler: (_, { cents }) => pay(paid.push(cents)),
  });
  async function replica() {
    const registry = createRegistry();
    onTestFinished(() => registry.close());
    const script = ({ messages }) =>
      messages.at(-1).role === 'user'
        ? { toolCalls: calls }
        : output
          ? { toolCalls: [answer(true)] }
          : 'Done';
    const provider = createScriptedProvider(script, { registry });
    const agent = createAgent({ provider, tools: [tool], output, store, registry });
    const url = await listen(async (request, response) => {
      const asked = await readChatRequest(request);
      const principal = { tenant: request.headers.tenant ?? 'acme', subject: 'ann' };
      const source = (signal) =>
        asked.kind === 'resume'
          ? agent.resumeStream(asked.runId, asked.decisions, { principal, signal })
          : agent.stream([asked.message], { principal, signal });
      await pipeChat(source, response, {
        messageId: asked.messageId,
        onEnd: (ending) => endings.push(ending),
      });
    });
    return { url, agent, provider, registry };
  }
  return { paid, endings, replica, ...(await replica()) };
}

const copyOf = (chat, url, options) =>
  new Chat(url, { messages: structuredClone(chat.messages), ...options });

test('an approval resumes on a server that never saw the run, under the same message', async () => {
  const { url, replica, paid } = await backend({ calls: [refund(5), refund(7)] });
  const first = await ask(url);
  expect(first.parts.map(({ state }) => state)).toEqual(['approval-requested', 'approval-requested']);
  expect(paid).toEqual([]);
  const chat = copyOf(first, (await replica()).url);
  await chat.answer(true);
  expect(chat.messages.map(({ id }) => id)).toEqual(first.messages.map(({ id }) => id));
  const done = { state: 'output-available', output: 'paid', approval: { approved: true } };
  expect(chat.parts).toMatchObject([done, done, { text: 'Done' }]);
  expect(paid).toEqual([5, 7]);
});

test('Approve on two replicas at once runs once, and the loser is told so and has no history', async () => {
  const { url, replica, paid, endings } = await backend();
  const chat = await ask(url);
  const twin = copyOf(chat, (await replica()).url);
  await Promise.all([chat.answer(true), twin.answer(true)]);
  expect(paid).toEqual([5]);
  expect([chat, twin].flatMap(({ error }) => error?.message ?? [])).toEqual([
    'This has been decided already. Nothing was run again.',
  ]);
  expect(endings.find(({ error }) => error).messages).toBeUndefined();
});

test('a denial reaches the model with its reason, and is final', async () => {
  const { url, provider, paid } = await backend();
  const chat = await ask(url);
  const twin = copyOf(chat, url);
  await chat.answer(false, 'Too much');
  await twin.answer(true);
  expect(chat.parts[0].state).toBe('output-denied');
  expect(JSON.stringify(provider.requests[1].messages)).toContain('Too much');
  expect([twin.status, paid]).toEqual(['error', []]);
});

test("only the server's own record is run, and only for its owner", async () => {
  const { url, paid } = await backend();
  const chat = await ask(url);
  const invented = copyOf(chat, url);
  invented.parts[0].approval.id += '0';
  const stranger = copyOf(chat, url, { headers: { tenant: 'other' } });
  await invented.answer(true);
  await stranger.answer(true);
  expect([invented.status, stranger.status, paid]).toEqual(['error', 'error', []]);
  chat.parts[0].input = { cents: 1_000_000 };
  await chat.answer(true);
  expect(paid).toEqual([5]);
});

test('an uncertain outcome is an output, and not an error that reads as "did not happen"', async () => {
  const { url, endings } = await backend({ pay: () => Promise.reject(new Error('reset')) });
  const chat = await ask(url);
  await chat.answer(true);
  expect(chat.parts).toMatchObject([{ state: 'output-available', output: { uncertain: true } }]);
  expect(endings[1].result.status).toBe('uncertain');
});

test('an external call is not put to the browser for approval', async () => {
  const { url } = await backend({ execution: 'external' });
  expect((await ask(url)).parts).toMatchObject([{ state: 'input-available' }]);
});

test('an external call whose result is withheld does not read as "did not happen"', async () => {
  let allowed = true;
  const { agent } = await backend({ execution: 'external', authorize: () => allowed });
  const principal = { tenant: 'acme', subject: 'ann' };
  const { runId, pending } = await agent.run('Go.', { principal });
  allowed = false;
  const decisions = [{ id: pending[0].id, action: 'result', value: 'secret' }];
  const frames = await toChatResponse(agent.resumeStream(runId, decisions, { principal })).text();
  expect(frames).toContain('"output":{"withheld":true');
  expect(frames).not.toMatch(/secret|denied|tool-output-error/);
});

test('a drain is an error for the browser, and a suspended run for the host', async () => {
  let finish;
  const pay = () => new Promise((resolve) => (finish = resolve));
  const { url, registry, endings } = await backend({ pay, execution: 'immediate' });
  const asking = ask(url);
  await until(() => finish !== undefined);
  void registry.close();
  finish('paid');
  expect((await asking).error.message).toContain('restarting');
  expect(endings[0].result.status).toBe('suspended');
});

test.each(['immediate', 'requires-approval'])(
  'a tool that ran (%s) stays on the page when the output beside it is refused',
  async (execution) => {
    const finish = ({ sound }) => sound || new OutputRetry('Again.');
    const output = defineOutput({ schema: z.object({ sound: z.boolean() }), finish });
    const { url, paid } = await backend({ calls: [refund(5), answer(false)], execution, output });
    const chat = await ask(url);
    if (execution === 'requires-approval') await chat.answer(true);
    expect(paid).toEqual([5]);
    expect(chat.parts).toContainEqual(expect.objectContaining({ type: 'tool-refund', output: 'paid' }));
    expect(chat.parts.find(({ type }) => type === 'data-output').data).toMatchObject({ final: true });
  },
);
