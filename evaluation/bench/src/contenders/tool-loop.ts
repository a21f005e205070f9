// The least tool loop that a caller could write, for the floor and for an SDK that has none.
import { z } from 'zod';
import { documentSchema, orderArguments, outputReader } from '../work/schemas.js';
import {
  finalTool,
  findOrder,
  orderTool,
  type OfferedTool,
  type Order,
  type OrderArguments,
} from '../work/tools.js';
import { codecs } from './codecs.js';
import type { Operation, Setup } from './contender.js';
import { toolTurns } from './tool-turns.js';

/** Turns in the protocol's own shape. */
export type History = readonly object[];

export interface ToolLoop {
  readonly opening: History;
  /** Returns the validated answer. `step` adds the result of the call that ends a history. */
  run(step: (history: History) => History | Promise<History>): Promise<string>;
  /** The validated input of the call that ends a history. */
  inputOf(history: History): OrderArguments;
  withResult(history: History, order: Order): History;
}

const offer = (tool: Omit<OfferedTool, 'schema'>, takes: z.ZodType): OfferedTool => ({
  ...tool,
  schema: z.toJSONSchema(takes) as OfferedTool['schema'],
});

/** `send` takes a body in the protocol's shape, whatever its client calls that type. */
export function toolLoop(setup: Setup, send: (body: never) => Promise<unknown>): ToolLoop {
  const codec = codecs[setup.protocol];
  const turns = toolTurns[setup.protocol];
  const { schema, read } = outputReader(setup.workload);
  const final = setup.workload.byFinalTool && documentSchema(setup.workload);
  const tools = [offer(orderTool, orderArguments), ...(final ? [offer(finalTool, final)] : [])];
  const body: Record<string, unknown> = {
    ...codec.body(setup, tools)(),
    ...(schema && !final && codec.output(schema)),
  };
  const opening = body[turns.field] as History;
  return {
    opening,
    async run(step) {
      for (let history = opening; ;) {
        const reply = await send({ ...body, [turns.field]: history } as never);
        const call = turns.call(reply);
        if (!call) return read(codec.text(reply) ?? '');
        if (final && turns.name(call) === finalTool.name)
          return JSON.stringify(final.parse(turns.input(call)));
        history = await step([...history, call]);
      }
    },
    inputOf: (history) => orderArguments.parse(turns.input(history.at(-1)!)),
    withResult: (history, order) => [...history, turns.result(history.at(-1)!, order)],
  };
}

/** A run that stores nothing. */
export function runOf(loop: ToolLoop): Operation {
  const step = (history: History): History => loop.withResult(history, findOrder(loop.inputOf(history)));
  return async (emit) => emit(await loop.run(step));
}
