// These assertions are made by the compiler: `npx tsc` fails when one is wrong.
import { Type } from 'typebox';
import { toJsonSchema, toStandardJsonSchema } from '@valibot/to-json-schema';
import type { Provider } from 'sluice-ai';
import type { StructuredClient } from 'sluice-ai/structured';
import * as v from 'valibot';
import { expectTypeOf, test } from 'vitest';
import { z } from 'zod';

declare const client: StructuredClient;
declare const provider: Provider;

type Ticket = { kind: 'bug' | 'idea'; votes: number[] };
type PartialTicket = { kind?: string; votes?: number[] };

const typebox = Type.Object({
  kind: Type.Union([Type.Literal('bug'), Type.Literal('idea')]),
  votes: Type.Array(Type.Number()),
});
const zod = z.object({ kind: z.enum(['bug', 'idea']), votes: z.array(z.number()) });
const validator = v.object({ kind: v.picklist(['bug', 'idea']), votes: v.array(v.number()) });
const valibot = toStandardJsonSchema(validator);
const pair = { jsonSchema: toJsonSchema(validator), validator };

test('generate infers its data', async () => {
  expectTypeOf((await client.generate('Go', { schema: typebox })).data).toEqualTypeOf<Ticket>();
  expectTypeOf((await client.generate('Go', { schema: zod })).data).toEqualTypeOf<Ticket>();
  expectTypeOf((await client.generate('Go', { schema: valibot })).data).toEqualTypeOf<Ticket>();
  expectTypeOf((await client.generate('Go', { schema: pair })).data).toEqualTypeOf<Ticket>();
  expectTypeOf((await client.generate('Go', { schema: { type: 'string' } })).data).toBeUnknown();
  expectTypeOf((await client.generate('Go', { schema: z.string().transform(Number) })).data).toBeNumber();
});

test('stream infers its data, and deep partials of it', async () => {
  for await (const event of client.stream('Go', { schema: typebox })) {
    if (event.type === 'final_result') expectTypeOf(event.data).toEqualTypeOf<Ticket>();
    else expectTypeOf(event.value).toEqualTypeOf<PartialTicket>();
  }
  for await (const event of client.stream('Go', { schema: zod })) {
    if (event.type === 'final_result') expectTypeOf(event.data).toEqualTypeOf<Ticket>();
    else expectTypeOf(event.value).toEqualTypeOf<PartialTicket>();
  }
  for await (const event of client.stream('Go', { schema: valibot })) {
    if (event.type === 'final_result') expectTypeOf(event.data).toEqualTypeOf<Ticket>();
    else expectTypeOf(event.value).toEqualTypeOf<PartialTicket>();
  }
  for await (const event of client.stream('Go', { schema: pair })) {
    if (event.type === 'final_result') expectTypeOf(event.data).toEqualTypeOf<Ticket>();
    else expectTypeOf(event.value).toEqualTypeOf<PartialTicket>();
  }
});

test('chatResult infers its data, and has none without output', async () => {
  expectTypeOf((await provider.chatResult('Go', { output: { schema: typebox } })).data).toEqualTypeOf<
    Ticket | undefined
  >();
  expectTypeOf((await provider.chatResult('Go', { output: { schema: zod } })).data).toEqualTypeOf<
    Ticket | undefined
  >();
  expectTypeOf((await provider.chatResult('Go', { output: { schema: valibot } })).data).toEqualTypeOf<
    Ticket | undefined
  >();
  expectTypeOf((await provider.chatResult('Go', { output: { schema: pair } })).data).toEqualTypeOf<
    Ticket | undefined
  >();
  expectTypeOf(await provider.chatResult('Go')).not.toHaveProperty('data');
});
