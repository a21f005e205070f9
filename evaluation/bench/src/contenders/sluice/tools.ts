import {
  createToolExecutor,
  defineTool,
  fromTool,
  type Planner,
  type Tool,
  type ToolActorEvent,
  type ToolContext,
  type ToolOutcome,
  type ToolSession,
} from 'sluice-ai/tools';
import { answer } from '../../work/answer.js';
import { orderArguments } from '../../work/schemas.js';
import { gatheringHandler, orderCall, orderTool, type Handler, type Order } from '../../work/tools.js';
import type { Operation, Setup } from '../contender.js';
import { hostOf } from './host.js';

export const principal = { tenant: 'acme', subject: 'customer-17' };

export const orderSpec = {
  ...orderTool,
  schema: orderArguments,
  sideEffect: false,
  authorize: (context: ToolContext) => context.principal.tenant === principal.tenant,
} as const;

export function defineOrderTool(handler: Handler): Tool<typeof orderTool.name, Order, unknown> {
  return defineTool({ ...orderSpec, handler: (_, input) => handler(input) });
}

export function sessionWith({ workload, own }: Setup, tool: Tool): Promise<ToolSession> {
  const executor = createToolExecutor({ authenticate: () => principal, tools: [tool], ...workload.limits });
  return own(executor).session(undefined);
}

export function resultOf(outcome: ToolOutcome): unknown {
  if (outcome.state !== 'succeeded') throw new Error(`The execution ended as ${outcome.state}.`);
  return outcome.result;
}

export async function execute(setup: Setup): Promise<Operation> {
  const { workload } = setup;
  const session = await sessionWith(setup, defineOrderTool(gatheringHandler(workload)));
  const { name } = orderTool;
  const { input } = orderCall(1, answer(workload).join(''));
  if (workload.method === 'invoke') {
    const host = hostOf<ToolActorEvent>(fromTool(session));
    return (emit) =>
      host({ name, arguments: input }, (event) => {
        if (event.type === 'tool.done') emit((resultOf(event.outcome) as Order).note);
        return event.type === 'tool.done';
      });
  }
  if (workload.method === 'planner') {
    const calls = [{ name, arguments: input }];
    const planner: Planner<Order> = ({ results: [first] }) =>
      first ? { tokens: 1, output: first.result as Order } : { tokens: 1, calls };
    return async (emit) => emit((await session.run(planner)).output!.note);
  }
  return async (emit) => emit((resultOf(await session.execute(name, input)) as Order).note);
}
