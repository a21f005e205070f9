// A host's own machine invokes a stream, then a request. Leaving a state cancels the call that it invoked.
import assert from 'node:assert/strict';
import { fromRequest, fromStream, type StreamActorEvent } from 'sluice-ai';
import { createScriptedProvider } from 'sluice-ai/testing';
import { assign, createActor, setup, toPromise, waitFor } from 'xstate';

const provider = createScriptedProvider([
  { text: ['The gate ', 'opened at dawn.', ' Then'], stall: { afterDeltas: 2 } },
  'Dawn at the Gate',
]);

const writer = setup({
  types: {} as {
    context: { draft: string; title: string };
    events: StreamActorEvent | { type: 'enough' };
  },
  actors: { stream: fromStream(provider), request: fromRequest(provider) },
}).createMachine({
  context: { draft: '', title: '' },
  initial: 'drafting',
  on: { 'ai.failed': '.failed' },
  states: {
    drafting: {
      invoke: { src: 'stream', input: { messages: 'Write a story.' } },
      on: {
        'ai.text': { actions: assign({ draft: ({ context, event }) => context.draft + event.text }) },
        'ai.done': 'naming',
        enough: 'naming',
      },
    },
    naming: {
      invoke: { src: 'request', input: ({ context }) => ({ messages: `Give a title to: ${context.draft}` }) },
      on: { 'ai.done': { target: 'done', actions: assign({ title: ({ event }) => event.result.text }) } },
    },
    done: { type: 'final' },
    failed: { type: 'final' },
  },
});

const actor = createActor(writer);
actor.subscribe(({ value, context }) => console.log(value.padEnd(9), context));
actor.start();

await waitFor(actor, ({ context }) => context.draft.endsWith('.'));
actor.send({ type: 'enough' });
await toPromise(actor);

assert.equal(actor.getSnapshot().value, 'done');
assert.ok(provider.requests[0]?.signal.aborted);
console.log('Leaving `drafting` cancelled its stream.');

await provider.close();
