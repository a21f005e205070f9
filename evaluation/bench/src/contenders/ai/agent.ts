import { generateText, isStepCount, Output, tool, type ToolSet } from 'ai';
import { documentSchema, orderArguments } from '../../work/schemas.js';
import { finalTool, findOrder, orderTool } from '../../work/tools.js';
import { requestsPerOperation } from '../../workload.js';
import type { Operation, Setup } from '../contender.js';
import { connect, messages, settings } from './calls.js';

const { name, description } = orderTool;
export const orderTools = { [name]: tool({ description, inputSchema: orderArguments, execute: findOrder }) };

const loopOptions = (setup: Setup) => ({
  model: connect(setup),
  stopWhen: isStepCount(requestsPerOperation(setup.workload)),
  ...settings,
});

/** A call of a tool that has no `execute` ends the loop. */
function finalToolRun(setup: Setup): Operation {
  const final = { description: finalTool.description, inputSchema: documentSchema(setup.workload) };
  const tools: ToolSet = { ...orderTools, [finalTool.name]: final };
  const options = { ...loopOptions(setup), tools };
  return async (emit) => {
    const { staticToolCalls } = await generateText({ messages: messages(setup.prompt), ...options });
    emit(JSON.stringify(staticToolCalls.at(-1)?.input));
  };
}

export function run(setup: Setup): Operation {
  if (setup.workload.byFinalTool) return finalToolRun(setup);
  const typed = setup.workload.document && {
    output: Output.object({ schema: documentSchema(setup.workload) }),
  };
  const options = { ...loopOptions(setup), tools: orderTools, ...typed };
  return async (emit) => {
    const result = await generateText({ messages: messages(setup.prompt), ...options });
    emit(typed ? JSON.stringify(result.output) : result.text);
  };
}

export { stream as streamedRun } from './calls.js';
