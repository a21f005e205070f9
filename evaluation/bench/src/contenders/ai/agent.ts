import { generateText, isStepCount, tool } from 'ai';
import { orderArguments } from '../../work/schemas.js';
import { findOrder, orderTool } from '../../work/tools.js';
import { requestsPerOperation } from '../../workload.js';
import type { Operation, Setup } from '../contender.js';
import { connect, messages, settings } from './calls.js';

export function run(setup: Setup): Operation {
  const model = connect(setup);
  const { name, description } = orderTool;
  const tools = { [name]: tool({ description, inputSchema: orderArguments, execute: findOrder }) };
  const stopWhen = isStepCount(requestsPerOperation(setup.workload));
  return async (emit) =>
    emit(
      (await generateText({ model, messages: messages(setup.prompt), tools, stopWhen, ...settings })).text,
    );
}
