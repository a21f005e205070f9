import { prose } from '../content.js';
import type { Workload } from '../workload.js';

export interface OrderArguments {
  readonly orderId: number;
  readonly note: string;
  readonly fields: ('status' | 'total' | 'address')[];
}

export interface Order {
  readonly receipt: string;
  readonly status: string;
  readonly totalCents: number;
  readonly note: string;
}

/** A call that the model makes. */
export interface ToolCall {
  readonly id: string;
  readonly name: string;
  readonly input: object;
}

export interface OfferedTool {
  readonly name: string;
  readonly description: string;
  readonly schema: { type: 'object'; properties: Record<string, object>; required: string[] };
}

export const orderTool = { name: 'find_order', description: 'Finds an order by its number.' } as const;

/** As an agent of Sluice names and describes it. */
export const finalTool = {
  name: 'final_result',
  description: 'Gives the final answer, which ends the conversation.',
} as const;

export function orderCall(orderId: number, note = 'The customer asks where it is.'): ToolCall {
  return {
    id: `Xk29fLq7TbW4mZc8Rv${String(orderId).padStart(6, '0')}`,
    name: orderTool.name,
    input: { orderId, note, fields: ['status', 'total'] },
  };
}

export const receipt = (orderId: number): string => `receipt-${orderId}-end`;

/** The handler of `orderTool`. */
export function findOrder({ orderId, note }: OrderArguments): Order {
  return { receipt: receipt(orderId), status: 'shipped', totalCents: 4200, note };
}

/** The part of the answer that a tool call carries. */
export function noteOf(name: string | undefined, input: unknown): string {
  if (name !== orderTool.name) throw new Error(`The call is of ${name}.`);
  return (input as OrderArguments).note;
}

/** The part of the answer that a listed tool is: its name, and those of its arguments. */
export const signatureOf = (name: string, takes: readonly string[]): string => `${name}(${takes.join()})`;

export const signature = (name: string, schema: object): string =>
  signatureOf(name, Object.keys((schema as OfferedTool['schema']).properties));

export const describe = (seed: number): string => prose(14, seed).join('').trim();

/** A schema of about 3 KB, as a tool made from a real API has. No two are alike. */
function largeSchema(seed: number): OfferedTool['schema'] {
  const properties: Record<string, object> = {
    orderId: { type: 'integer' },
    note: { type: 'string' },
    fields: { type: 'array', items: { type: 'string', enum: ['status', 'total', 'address'] } },
  };
  for (let index = 0; index < 6; index += 1) {
    const place = seed * 100 + index * 4;
    properties[`filter_${seed}_${index}`] = {
      type: 'object',
      description: describe(place + 1),
      properties: {
        match: { type: 'string', enum: ['exact', 'prefix', 'any'], description: describe(place + 2) },
        values: { type: 'array', items: { type: 'string' }, description: describe(place + 3) },
        limit: { type: 'integer', minimum: 1, maximum: 500 },
      },
      required: ['match', 'values'],
    };
  }
  return { type: 'object', properties, required: ['orderId', 'note', 'fields'] };
}

/** The tools that a plain call offers or the MCP server lists, if any. The first is `orderTool`. */
export function offeredTools({ tools }: Workload): OfferedTool[] | undefined {
  if (tools === undefined) return undefined;
  return Array.from({ length: tools }, (_, index) => ({
    ...(index === 0 ? orderTool : { name: `search_${index}`, description: describe(index) }),
    schema: largeSchema(index),
  }));
}

export type Handler = (input: OrderArguments) => Order | Promise<Order>;

/** `findOrder`, which with `gather` returns to nobody until that many calls of it are running. */
export function gatheringHandler({ gather }: Workload): Handler {
  if (gather === undefined) return findOrder;
  const waiting: (() => void)[] = [];
  return (input) =>
    new Promise((resolve) => {
      if (waiting.push(() => resolve(findOrder(input))) < gather) return;
      for (const release of waiting.splice(0)) release();
    });
}
