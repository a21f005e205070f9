// These assertions are made by the compiler: `npx tsc` fails when one is wrong.
import { Type } from '@sinclair/typebox';
import type { Provider } from 'sluice-ai';
import { createAgent, defineOutput, OutputRetry } from 'sluice-ai/agent';
import { createToolExecutor, defineTool, type ToolContext } from 'sluice-ai/tools';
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
