import { createToolExecutor, defineTool, type Tool } from 'sluice-ai/tools';
import { answer } from '../../work/answer.js';
import { orderArguments } from '../../work/schemas.js';
import { gatheringHandler, orderCall, orderTool, type Handler, type Order } from '../../work/tools.js';
import type { Operation, Setup } from '../contender.js';

export const principal = { tenant: 'acme', subject: 'customer-17' };

export function defineOrderTool(handler: Handler): Tool<typeof orderTool.name, Order, unknown> {
  return defineTool({
    ...orderTool,
    schema: orderArguments,
    sideEffect: false,
    authorize: (context) => context.principal.tenant === principal.tenant,
    handler: (_, input) => handler(input),
  });
}

export async function execute({ workload, own }: Setup): Promise<Operation> {
  const tools = [defineOrderTool(gatheringHandler(workload))];
  const executor = own(createToolExecutor({ authenticate: () => principal, tools, ...workload.limits }));
  const session = await executor.session(undefined);
  const { input } = orderCall(1, answer(workload).join(''));
  return async (emit) => {
    const outcome = await session.execute(orderTool.name, input);
    if (outcome.state !== 'succeeded') throw new Error(`The execution ended as ${outcome.state}.`);
    emit(outcome.result.note);
  };
}
