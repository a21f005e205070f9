// The zod schemas, which are the same on every side. Only the rows that validate load this file.
import { z } from 'zod';
import { prose } from '../content.js';
import type { Workload } from '../workload.js';
import { document, type Document } from './documents.js';

const task = z.object({
  id: z.number().int(),
  title: z.string(),
  priority: z.enum(['low', 'high']),
  done: z.boolean(),
  tags: z.array(z.string()),
});

export function documentSchema(workload: Workload): z.ZodType<Document> {
  const { shape } = workload.document!;
  if (shape === 'array') return z.object({ tasks: z.array(task) });
  if (shape === 'string') return z.object({ text: z.string() });
  const fields = Object.keys(document(workload.document!)).map(
    (name, at) => [name, z.string().describe(prose(20, at + 1).join(''))] as const,
  );
  return z.object(Object.fromEntries(fields));
}

interface OutputReader {
  /** The JSON Schema to send, unless the answer is prose. */
  readonly schema?: object;
  readonly read: (text: string) => string;
}

/** For a contender that leaves parsing and validation to its caller. */
export function outputReader(workload: Workload): OutputReader {
  if (!workload.document) return { read: (text) => text };
  const schema = documentSchema(workload);
  return { schema: z.toJSONSchema(schema), read: (text) => JSON.stringify(schema.parse(JSON.parse(text))) };
}

export const orderArguments = z.object({
  orderId: z.number().int(),
  note: z.string(),
  fields: z.array(z.enum(['status', 'total', 'address'])),
});
