// These assertions are made by the compiler: `npx tsc` fails when one is wrong.
import { Type } from 'typebox';
import { toJsonSchema, toStandardJsonSchema } from '@valibot/to-json-schema';
import * as v from 'valibot';
import { expectTypeOf, test } from 'vitest';
import { z } from 'zod';
import type { DeepPartial, Infer } from '../../src/schema/schema.js';

type Person = { name: string; age?: number | undefined };

test('TypeBox gives its static type', () => {
  const schema = Type.Object({ name: Type.String(), age: Type.Optional(Type.Number()) });
  expectTypeOf<Infer<typeof schema>>().toEqualTypeOf<{ name: string; age?: number }>();
  const stated = Type.Unsafe<'a' | 'b'>({ enum: ['a', 'b'] });
  expectTypeOf<Infer<typeof stated>>().toEqualTypeOf<'a' | 'b'>();
});

test('zod gives its output, after transforms', () => {
  const schema = z.object({ name: z.string(), age: z.string().transform(Number).optional() });
  expectTypeOf<Infer<typeof schema>>().toEqualTypeOf<Person>();
});

test('valibot gives its output, converted or in a pair', () => {
  const validator = v.object({ name: v.string(), age: v.optional(v.number()) });
  const converted = toStandardJsonSchema(validator);
  const pair = { jsonSchema: toJsonSchema(validator), validator };
  expectTypeOf<Infer<typeof converted>>().toEqualTypeOf<Person>();
  expectTypeOf<Infer<typeof pair>>().toEqualTypeOf<Person>();
});

test('plain JSON Schema gives unknown', () => {
  expectTypeOf<Infer<{ type: 'string' }>>().toBeUnknown();
});

test('a partial value may lack any field, and its literals may be cut short', () => {
  expectTypeOf<DeepPartial<{ rows: { kind: 'open' | 'shut'; n: number }[] }>>().toEqualTypeOf<{
    rows?: { kind?: string; n?: number }[];
  }>();
  expectTypeOf<DeepPartial<unknown>>().toBeUnknown();
});
