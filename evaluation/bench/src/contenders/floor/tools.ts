import { answer } from '../../work/answer.js';
import { orderArguments } from '../../work/schemas.js';
import { gatheringHandler, orderCall } from '../../work/tools.js';
import type { Operation, Setup } from '../contender.js';

export function execute({ workload }: Setup): Operation {
  const handler = gatheringHandler(workload);
  const { input } = orderCall(1, answer(workload).join(''));
  return async (emit) => emit((await handler(orderArguments.parse(input))).note);
}
