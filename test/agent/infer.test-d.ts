// These assertions are made by the compiler: `npx tsc` fails when one is wrong.
import { Type } from 'typebox';
import type { Provider } from 'sluice-ai';
import {
  createAgent,
  defineOutput,
  fromRun,
  OutputRetry,
  type Agent,
  type RunActorInput,
  type RunContext,
  type RunOptions,
} from 'sluice-ai/agent';
import { createToolExecutor, defineTool, type Tool, type ToolContext } from 'sluice-ai/tools';
import { expectTypeOf, test } from 'vitest';
import { z } from 'zod';

declare const provider: Provider;
const weather = Type.Object({ city: Type.String() });
const due = defineOutput({
  schema: z.object({ day: z.string() }),
  finish: async ({ day }) => (day ? new Date(day) : new OutputRetry('Name a day.')),
});

test('only a completed run has an output, which is text unless there is a schema', async () => {
  const text = await createAgent({ provider }).run('Go.');
  expectTypeOf(text).not.toHaveProperty('output');
  if (text.status === 'completed') expectTypeOf(text.output).toEqualTypeOf<string>();
  if (text.status === 'paused') expectTypeOf(text.pending[0]!.id).toEqualTypeOf<string>();

  const typed = await createAgent({ provider, output: weather }).run('Go.');
  if (typed.status === 'completed') expectTypeOf(typed.output).toEqualTypeOf<{ city: string }>();
});

test('choices narrow on outputName, to what an output function returns', async () => {
  const result = await createAgent({ provider, output: { choices: { weather, due } } }).run('Go.');
  if (result.status !== 'completed') return;
  expectTypeOf(result.outputName).toEqualTypeOf<'weather' | 'due'>();
  if (result.outputName === 'weather') expectTypeOf(result.output).toEqualTypeOf<{ city: string }>();
  else expectTypeOf(result.output).toEqualTypeOf<Date>();
});

test('validators and snapshots see the output before its function', async () => {
  const agent = createAgent({
    provider,
    output: { choices: { weather, due } },
    validators: [(output) => void expectTypeOf(output).toEqualTypeOf<{ city: string } | { day: string }>()],
  });
  for await (const event of agent.stream('Go.')) {
    if (event.type === 'partial_output' && event.outputName === 'due')
      expectTypeOf(event.value.day).toEqualTypeOf<string | undefined>();
  }
  // @ts-expect-error A validator keeps the type.
  createAgent({ provider, output: weather, validators: [() => 1] });
});

test('deps come from the tools, and host from the executor', async () => {
  const look = defineTool({
    name: 'look',
    description: '',
    schema: weather,
    sideEffect: false,
    authorize: () => true,
    handler: ({ deps }: ToolContext<{ db: string }>) => deps.db,
  });
  const agent = createAgent({ provider, tools: [look] });
  await agent.run('Go.', { deps: { db: 'main' } });
  // @ts-expect-error The tool needs a string.
  await agent.run('Go.', { deps: { db: 1 } });

  const executor = createToolExecutor({
    authenticate: (token: string) => ({ tenant: token, subject: token }),
  });
  expectTypeOf(await createAgent({ provider, executor }).run('Go.', { host: 'token' })).toHaveProperty(
    'status',
  );
  // @ts-expect-error The executor authenticates a string.
  await createAgent({ provider, executor }).run('Go.', { host: 1 });
});

declare const needy: Tool<'needy', string, { db: string }>;
declare const plain: Tool<'plain', string, unknown>;
const principal = { tenant: 'acme', subject: 'ada' };

test('deps that a tool or a callback declares cannot be left out', async () => {
  const agent = createAgent({ provider, tools: [plain, needy] });
  const deps = { db: 'main' };
  expectTypeOf(await agent.run('Go.', { principal, deps })).toHaveProperty('status');
  agent.stream('Go.', { deps, history: [] });
  await agent.resume('id', [], { deps });
  agent.resumeStream('id', [], { deps });
  await agent.cancel('id', { principal });

  // @ts-expect-error There are no options.
  await agent.run('Go.');
  // @ts-expect-error The options have no deps.
  await agent.run('Go.', { principal });
  // @ts-expect-error The tool cannot do without.
  await agent.run('Go.', { deps: undefined });
  // @ts-expect-error The same for a stream.
  agent.stream('Go.', { principal });
  // @ts-expect-error They are not stored, so a resume needs them again.
  await agent.resume('id', [], { principal });
  // @ts-expect-error The same for a stream.
  agent.resumeStream('id', []);

  const instructed = createAgent({ provider, instructions: (context: RunContext<string>) => context.deps });
  // @ts-expect-error The instructions need them.
  await instructed.run('Go.');
});

test('deps can be left out if nothing declares them, or they may be undefined', async () => {
  await createAgent({ provider, tools: [plain] }).run('Go.', { principal });
  await createAgent({ provider, tools: [] }).run('Go.');
  await createAgent({ provider, tools: [plain] as Tool[] }).run('Go.', { principal });
  await createAgent({ provider, instructions: ({ step }) => `${step}` }).run('Go.', { deps: 1 });
  const lenient = createAgent({
    provider,
    instructions: (context: RunContext<string | undefined>) => context.deps ?? '',
  });
  expectTypeOf(await lenient.run('Go.')).toHaveProperty('status');
  await lenient.resume('id', [], { principal });
});

test('a function that is generic in deps can pass its options on', async () => {
  const ask = <Deps>(agent: Agent<undefined, Deps>, options: RunOptions<Deps>) =>
    agent.run('Go.', { ...options, principal });
  expectTypeOf(await ask(createAgent({ provider, tools: [needy] }), { deps: { db: 'main' } })).toHaveProperty(
    'status',
  );
  fromRun(createAgent({ provider, tools: [needy] }));
});

test('an invoked run needs its deps too', () => {
  expectTypeOf({ input: 'Go.' }).toExtend<RunActorInput>();
  expectTypeOf({ input: 'Go.', options: { deps: 'main' } }).toExtend<RunActorInput<string>>();
  expectTypeOf({ input: 'Go.' }).not.toExtend<RunActorInput<string>>();
  expectTypeOf({ runId: 'id', decisions: [], options: { principal } }).not.toExtend<RunActorInput<string>>();
});

test('options that may be undefined can be passed on, and any agent is an Agent', async () => {
  const ask = (agent: Agent, options?: RunOptions) => agent.run('Go.', options);
  expectTypeOf(await ask(createAgent({ provider, tools: [needy] }))).toHaveProperty('status');
});

test('a wrong option is reported at its own field', async () => {
  const result = await createAgent({ provider, tools: [plain] }).run('Go.', {
    principal,
    // @ts-expect-error A history is a list.
    history: 'Hello',
  });
  expectTypeOf(result).toHaveProperty('status');
});
