// The zod schemas, which are the same on every side. Only the rows that validate load this file.
import { z } from 'zod';
import type { Workload } from '../workload.js';
import type { Document } from './documents.js';

const task = z.object({
  id: z.number().int(),
  title: z.string(),
  priority: z.enum(['low', 'high']),
  done: z.boolean(),
  tags: z.array(z.string()),
});

export function documentSchema({ document }: Workload): z.ZodType<Document> {
  return document?.shape === 'string' ? z.object({ text: z.string() }) : z.object({ tasks: z.array(task) });
}

export const orderArguments = z.object({
  orderId: z.number().int(),
  note: z.string(),
  fields: z.array(z.enum(['status', 'total', 'address'])),
});
