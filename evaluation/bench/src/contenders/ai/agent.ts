import { generateText, isStepCount, Output, tool } from 'ai';
import { documentSchema, orderArguments } from '../../work/schemas.js';
import { findOrder, orderTool } from '../../work/tools.js';
import { requestsPerOperation } from '../../workload.js';
import type { Operation, Setup } from '../contender.js';
import { connect, messages, settings } from './calls.js';

const { name, description } = orderTool;
export const orderTools = { [name]: tool({ description, inputSchema: orderArguments, execute: findOrder }) };

export function run(setup: Setup): Operation {
  const model = connect(setup);
  const stopWhen = isStepCount(requestsPerOperation(setup.workload));
  const typed = setup.workload.document && {
    output: Output.object({ schema: documentSchema(setup.workload) }),
  };
  const options = { model, tools: orderTools, stopWhen, ...typed, ...settings };
  return async (emit) => {
    const result = await generateText({ messages: messages(setup.prompt), ...options });
    emit(typed ? JSON.stringify(result.output) : result.text);
  };
}

export { stream as streamedRun } from './calls.js';
