// Streams an answer, cancels a call, overloads the queue and drains, showing the states of every actor.
// Set AI_BASE_URL, AI_API_KEY and AI_MODEL to call a server that speaks Chat Completions.
import assert from 'node:assert/strict';
import { EventEmitter, once } from 'node:events';
import { AiError, createOpenAICompatibleProvider, createRegistry } from 'sluice-ai';
import { createScriptedServer } from 'sluice-ai/testing';
import type { AnyMachineSnapshot, InspectionEvent } from 'xstate';

const VARIABLES = ['AI_BASE_URL', 'AI_API_KEY', 'AI_MODEL'];
const unset = VARIABLES.filter((name) => !process.env[name]);
if (unset.length > 0 && unset.length < VARIABLES.length) {
  console.error(`Set ${unset.join(' and ')} too, or unset all of ${VARIABLES.join(', ')} to use a script.`);
  process.exit(1);
}

const text = 'A sluice is a gate that lets water through at the rate you choose.'.split(/(?= )/);
const server = unset.length > 0 ? await createScriptedServer(() => ({ text, delayMs: 30 })) : undefined;
const target = server
  ? { baseUrl: server.baseUrl, model: 'scripted' }
  : { baseUrl: process.env.AI_BASE_URL, apiKey: process.env.AI_API_KEY, model: process.env.AI_MODEL! };
console.log(
  server
    ? `Using a scripted server on loopback, not a model. Set ${VARIABLES.join(', ')} for a real one.`
    : `Using the model ${target.model} at ${target.baseUrl}.`,
);

// One inspector sees every actor under the registry: ids and states, never a prompt or an answer.
const paths = new Map<string, string[]>();
const entered = new EventEmitter();

function inspect(event: InspectionEvent): void {
  if (event.type !== '@xstate.snapshot') return;
  const { context, value, status } = event.snapshot as AnyMachineSnapshot;
  const id: string = context.id ?? context.name;
  const path = paths.get(id) ?? [];
  if (path.at(-1) === value) return;
  paths.set(id, [...path, value]);
  entered.emit(status === 'done' ? 'final' : value);
}

/** Prints and returns the path of each request since the last time. */
function showRequests(): string[] {
  const ids = [...paths.keys()].filter((id) => id !== 'registry');
  return ids.map(show);
}

function show(id: string): string {
  const path = paths.get(id)!.join(' → ');
  paths.delete(id);
  console.log(`     ${id.padEnd(12)} ${path}`);
  return path;
}

/** Prints how a call ended, and returns `answered` or its error's code. */
async function outcome(label: string, call: Promise<unknown>): Promise<string> {
  try {
    await call;
    console.log(`   ${label}: answered`);
    return 'answered';
  } catch (error) {
    if (!(error instanceof AiError)) throw error;
    console.log(`   ${label}: ${error.code} (effect: ${error.effect}). ${error.message}`);
    return error.code;
  }
}

const registry = createRegistry({ inspect });
const provider = createOpenAICompatibleProvider({
  ...target,
  registry,
  maxConcurrent: 2,
  maxQueued: 2,
  // llama.cpp closes its socket after a stream without saying so, which can fail the next request.
  headers: { connection: 'close' },
});
const question = 'In one sentence, what is a sluice?';

async function print(stream: AsyncIterable<string>): Promise<void> {
  process.stdout.write('   ');
  for await (const piece of stream) process.stdout.write(piece);
  console.log();
}

try {
  console.log('\n1. Stream an answer');
  await print(provider.stream(question));
  assert.deepEqual(showRequests(), ['queued → active → streaming → settled']);

  console.log('\n2. Cancel a stream as its first words arrive');
  const cancel = new AbortController();
  entered.once('streaming', () => cancel.abort());
  const ended = once(entered, 'final');
  const cancelled = provider.stream(question, { signal: cancel.signal });
  const read = async (): Promise<void> => {
    for await (const _piece of cancelled);
  };
  assert.equal(await outcome('The caller hears at once', read()), 'cancelled');
  await ended;
  console.log('   The slot was held until the transport ended. Nobody knows what was billed.');
  assert.deepEqual(showRequests(), ['queued → active → streaming → cancelling → uncertain']);

  console.log('\n3. Send five calls to two slots and a queue of two');
  const calls = [1, 2, 3, 4, 5].map((number) => outcome(`Call ${number}`, provider.chat(question)));
  assert.equal(await calls.pop(), 'queue_full');
  const { active, queued } = provider.status();
  console.log(`   ${active} are active and ${queued} are queued.`);
  assert.deepEqual([active, queued], [2, 2]);

  console.log('\n4. Drain: new calls are refused, and the four that were admitted finish');
  const closed = registry.close({ graceMs: 120_000 });
  assert.equal(await outcome('Call 6', provider.chat(question)), 'closed');
  assert.deepEqual(await Promise.all(calls), Array(4).fill('answered'));
  await closed;
  assert.deepEqual(showRequests(), [...Array(4).fill('queued → active → settled'), 'queued → settled']);
  assert.equal(show('registry'), 'open → draining → closed');
} catch (error) {
  console.error(error instanceof AiError ? `${error.code}: ${error.message}` : error);
  process.exitCode = 1;
} finally {
  await registry.close({ graceMs: 0 });
  await server?.close();
}
