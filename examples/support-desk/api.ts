// What the server tells the page. Both are checked against these types.
import { z } from 'zod';

export const Ticket = z.object({
  title: z.string(),
  category: z.enum(['refund', 'delivery', 'other']),
  priority: z.enum(['low', 'normal', 'high']),
  summary: z.string(),
  nextSteps: z.array(z.string()),
});
export type Ticket = z.infer<typeof Ticket>;

export interface About {
  readonly modelName: string | undefined;
  readonly tenants: readonly { readonly id: string; readonly name: string }[];
}

export interface Overview {
  /** The status of the chat's run, unless it has ended or waits for an approval. */
  readonly waiting: string | undefined;
  readonly budget: Record<'spent' | 'reserved' | 'unknown', { costMicros: number }> & { limitMicros: number };
  readonly refunds: readonly { readonly key: string; readonly orderId: string; readonly cents: number }[];
  readonly uncertain: readonly { readonly executionId: string; readonly arguments: unknown }[];
}
