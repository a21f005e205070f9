import { Type, type TSchema } from 'typebox';
import { Value } from 'typebox/value';
import { createOpenAICompatibleProvider } from 'sluice-ai';
import { createStructuredClient, StructuredResponseError } from 'sluice-ai/structured';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { collect } from '../support/protocols.js';

const { AI_BASE_URL: baseUrl, AI_API_KEY: apiKey, AI_MODEL: model } = process.env;
if (!baseUrl || !apiKey || !model) {
  throw new Error('The live tests need a llama.cpp server: set AI_BASE_URL, AI_API_KEY and AI_MODEL.');
}

// Each schema is checked by a validator that the client did not use: TypeBox's own in place of Ajv, and a
// TypeBox twin in place of zod.
const closed = (fields: Record<string, TSchema>) => Type.Object(fields, { additionalProperties: false });
const oneOf = (...words: string[]) => Type.Union(words.map((word) => Type.Literal(word)));
const digit = Type.Integer({ minimum: 0, maximum: 9 });
const zodDigit = z.int().min(0).max(9);

const SCHEMAS: Record<string, [schema: object, twin?: TSchema]> = {
  'TypeBox, flat': [closed({ name: Type.String(), open: Type.Boolean(), rank: digit })],
  'TypeBox, optional fields': [
    closed({ id: digit, note: Type.Optional(Type.String()), done: Type.Optional(Type.Boolean()) }),
  ],
  'TypeBox, array root': [Type.Array(closed({ n: digit }), { minItems: 1, maxItems: 3 })],
  'TypeBox, scalar root': [Type.Integer({ minimum: 1, maximum: 100 })],
  // The server is not given `uniqueItems` or `maxLength`, so these two can come back invalid.
  'TypeBox, unique items': [
    closed({ tags: Type.Array(oneOf('a', 'b', 'c'), { minItems: 2, maxItems: 2, uniqueItems: true }) }),
  ],
  'zod, short string': [
    z.object({ code: z.string().max(2) }),
    closed({ code: Type.String({ pattern: '^[^]{0,2}$' }) }),
  ],
  'zod, tagged union': [
    z.discriminatedUnion('kind', [
      z.object({ kind: z.literal('dot'), r: zodDigit }),
      z.object({ kind: z.literal('label'), text: z.string() }),
    ]),
    Type.Union([
      closed({ kind: Type.Literal('dot'), r: digit }),
      closed({ kind: Type.Literal('label'), text: Type.String() }),
    ]),
  ],
  'zod, nested and nullable': [
    z.object({ owner: z.object({ age: zodDigit.nullable(), vip: z.boolean().optional() }) }),
    closed({ owner: closed({ age: Type.Union([digit, Type.Null()]), vip: Type.Optional(Type.Boolean()) }) }),
  ],
  'zod, array of unions': [
    z.object({ cells: z.array(z.union([zodDigit, z.boolean()])).max(4) }),
    closed({ cells: Type.Array(Type.Union([digit, Type.Boolean()]), { maxItems: 4 }) }),
  ],
  'zod, enum root': [z.enum(['yes', 'no', 'maybe']), oneOf('yes', 'no', 'maybe')],
};

/** Whether what the model wrote bears the error out. Its value is judged by the twin, as data is. */
function isHonest(code: string, written: string, twin: TSchema): boolean {
  let parsed;
  try {
    parsed = JSON.parse(written, (_key, value) => value ?? undefined);
  } catch {
    return code === 'truncated' || code === 'malformed_output';
  }
  return code === 'invalid_output' ? !Value.Check(twin, parsed.value ?? parsed) : code === 'truncated';
}

/** The text of a Chat Completions reply, buffered or streamed. */
const textIn = (body: string): string =>
  body.startsWith('{')
    ? JSON.parse(body).choices[0].message.content
    : [...body.matchAll(/^data: (\{.*)$/gm)]
        .map(([, frame]) => JSON.parse(frame!).choices[0]?.delta.content ?? '')
        .join('');

test(
  '200 generations over ten schemas give valid data or an honest error',
  { timeout: 600_000 },
  async () => {
    let body = Promise.resolve('');
    const provider = createOpenAICompatibleProvider({
      baseUrl,
      apiKey,
      model,
      // llama.cpp closes its socket after a stream though it advertises keep-alive.
      headers: { connection: 'close' },
      async fetch(url, init) {
        const response = await fetch(url, init);
        body = response
          .clone()
          .text()
          .catch(() => '');
        return response;
      },
    });
    onTestFinished(() => provider.close());
    const client = createStructuredClient({ provider, budget: { maxOutputTokensPerAttempt: 300 } });
    const split: Record<string, Record<string, number>> = {};

    for (const [name, [schema, twin = schema as TSchema]] of Object.entries(SCHEMAS)) {
      const counts: Record<string, number> = (split[name] = { valid: 0 });
      for (let seed = 1; seed <= 20; seed++) {
        const args = [
          'Fill in the form.',
          { schema },
          { temperature: 1, providerOptions: { seed } },
        ] as const;
        const call =
          seed % 2 ? client.generate(...args) : collect(client.stream(...args)).then((all) => all.at(-1));
        const result = await call.catch((error) => error);
        const written = textIn(await body);
        const outcome = result instanceof StructuredResponseError ? result.code : 'valid';
        const right = outcome === 'valid' ? Value.Check(twin, result.data) : isHonest(outcome, written, twin);

        expect({ name, seed, outcome, written, right }).toMatchObject({ right: true });
        expect(result.ledger).toMatchObject({ requests: 1, unknownTokens: 0 });
        counts[outcome] = (counts[outcome] ?? 0) + 1;
      }
    }
    console.table(split);
    // A client that refused everything would be honest, and of no use.
    expect(Object.values(split).reduce((sum, counts) => sum + counts.valid!, 0)).toBeGreaterThanOrEqual(140);
  },
);
