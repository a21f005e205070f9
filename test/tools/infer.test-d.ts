// These assertions are made by the compiler: `npx tsc` fails when one is wrong.
import { Type } from 'typebox';
import type { ChatOptions } from 'sluice-ai';
import {
  createToolExecutor,
  defineTool,
  fromTool,
  type OpenApiToolOperation,
  type ToolContext,
} from 'sluice-ai/tools';
import { expectTypeOf, test } from 'vitest';
import { z } from 'zod';

const common = { description: '', sideEffect: false, authorize: () => true };
const count = defineTool({
  ...common,
  name: 'count',
  schema: Type.Object({ text: Type.String() }),
  handler: (_context, { text }) => text.length,
});
const greet = defineTool({
  ...common,
  name: 'greet',
  schema: z.object({}),
  handler: async ({ deps }: ToolContext<string>) => ({ greeting: deps }),
});
const executor = createToolExecutor({
  authenticate: (host: { id: string }) => ({ tenant: 't', subject: host.id }),
  tools: [count, greet],
});

test("every callback gets the schema's output", () => {
  defineTool({
    ...common,
    name: 'parse',
    schema: z.object({ n: z.string().transform(Number) }),
    authorize: (_context, args) => expectTypeOf(args).toEqualTypeOf<{ n: number }>(),
    reauthorize: (_context, args) => expectTypeOf(args).toEqualTypeOf<{ n: number }>(),
    execution: (args) => (expectTypeOf(args).toEqualTypeOf<{ n: number }>(), 'immediate'),
    handler: (_context, args) => expectTypeOf(args).toEqualTypeOf<{ n: number }>(),
  });
});

test("an OpenAPI descriptor's arguments are unknown", () => {
  const { name, schema } = {} as OpenApiToolOperation;
  defineTool({ ...common, name, schema, handler: (_context, args) => expectTypeOf(args).toBeUnknown() });
});

test("a result has its handler's type, once the state says that there is one", async () => {
  const session = await executor.session({ id: 'a' });
  expectTypeOf((await session.execute('count', {})).result).toEqualTypeOf<number | undefined>();
  expectTypeOf((await session.execute('other', {})).result).toBeUnknown();
  const outcome = await session.execute('greet', {});
  const result = outcome.state === 'succeeded' ? outcome.result : null;
  expectTypeOf(result).toEqualTypeOf<{ greeting: string } | null>();
});

test("a loop has its planner's output", async () => {
  const session = await executor.session({ id: 'a' });
  const { output } = await session.run(async ({ step }) =>
    step === 1 ? { tokens: 1, calls: [{ name: 'count' }] } : { tokens: 1, output: step },
  );
  expectTypeOf(output).toEqualTypeOf<number | undefined>();
  expectTypeOf(fromTool).toBeCallableWith(session);
});

test('the host, sideEffect and authorize are required', () => {
  expectTypeOf<Parameters<typeof executor.session>[0]>().toEqualTypeOf<{ id: string }>();
  // @ts-expect-error
  defineTool({ name: 'a', description: '', schema: {}, authorize: () => true });
  // @ts-expect-error
  defineTool({ name: 'a', description: '', schema: {}, sideEffect: false });
});

test('a provider takes the definitions', () => {
  expectTypeOf(executor.definitions()).toExtend<ChatOptions['tools']>();
});
