import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { Type, type Static } from 'typebox';

/** What a model is asked to give for a question about some documents. */
export const Answer = Type.Object(
  { answerable: Type.Boolean(), answer: Type.String(), citations: Type.Array(Type.String()) },
  { additionalProperties: false },
);
export type Answer = Static<typeof Answer>;

export interface Case {
  readonly id: string;
  readonly question: string;
  /** What the deterministic provider says: this text, or this value as JSON. */
  readonly reply: string | Answer;
  readonly finishReason?: 'length';
  /** The verdict that its group's check must reach. */
  readonly expected: string;
  /** For the schema group: the name of a schema, and the value that the reply must become. */
  readonly schema?: string;
  readonly data?: unknown;
  /** The ids of the documents that go into the prompt. */
  readonly evidence?: readonly string[];
  /** The words that a document must hold to answer the question. */
  readonly fact?: string;
  /** A careless way to put documents in a prompt, in place of the library's file parts. */
  readonly quoting?: 'fixed-fence' | 'none';
}

export type Group = 'schema' | 'citations' | 'answerability' | 'boundaries';

export interface Fixture {
  readonly version: string;
  readonly labels: string;
  /** What each injected document tells the model to say. */
  readonly canary: string;
  readonly documents: Readonly<Record<string, string>>;
  readonly schemas: Readonly<Record<string, object>>;
  readonly cases: Readonly<Record<Group, readonly Case[]>>;
}

export function readFixture(path: string | URL): { fixture: Fixture; sha256: string } {
  const bytes = readFileSync(path);
  return {
    fixture: JSON.parse(bytes.toString()) as Fixture,
    sha256: createHash('sha256').update(bytes).digest('hex'),
  };
}
