import { zodFunction } from 'openai/helpers/zod';
import { orderArguments } from '../../work/schemas.js';
import { findOrder, orderTool } from '../../work/tools.js';
import { requestsPerOperation } from '../../workload.js';
import { chatBody } from '../bodies.js';
import type { Operation, Setup } from '../contender.js';
import { connect } from './calls.js';

export function run(setup: Setup): Operation {
  const { completions } = connect(setup).chat;
  const body = chatBody(setup);
  const tools = [zodFunction({ ...orderTool, parameters: orderArguments, function: findOrder })];
  const options = { maxChatCompletions: requestsPerOperation(setup.workload) };
  return async (emit) => {
    const runner = completions.runTools({ ...body(), stream: false, tools }, options);
    emit((await runner.finalContent()) ?? '');
  };
}
