import { zodFunction, zodResponseFormat } from 'openai/helpers/zod';
import { documentSchema, orderArguments } from '../../work/schemas.js';
import { findOrder, orderTool } from '../../work/tools.js';
import { requestsPerOperation } from '../../workload.js';
import { chatBody } from '../bodies.js';
import type { Operation, Setup } from '../contender.js';
import { runOf, toolLoop } from '../tool-loop.js';
import { connect } from './calls.js';

/** The SDK has no runner for Responses, so this is the least loop that a caller could write. */
function responsesRun(setup: Setup): Operation {
  const { responses } = connect(setup);
  return runOf(toolLoop(setup, (body) => responses.create(body)));
}

export function run(setup: Setup): Operation {
  if (setup.protocol === 'openai-responses') return responsesRun(setup);
  const { completions } = connect(setup).chat;
  // `runTools` answers every call with another request, so a tool cannot end its run.
  if (setup.workload.byFinalTool) return runOf(toolLoop(setup, (body) => completions.create(body)));
  const body = chatBody(setup);
  const tools = [zodFunction({ ...orderTool, parameters: orderArguments, function: findOrder })];
  const options = { maxChatCompletions: requestsPerOperation(setup.workload) };
  const typed = setup.workload.document && {
    response_format: zodResponseFormat(documentSchema(setup.workload), 'output'),
  };
  return async (emit) => {
    const runner = completions.runTools({ ...body(), ...typed, stream: false, tools }, options);
    const { content, parsed } = (await runner.finalChatCompletion()).choices[0]!.message;
    emit(typed ? JSON.stringify(parsed) : content!);
  };
}

export { stream as streamedRun } from './calls.js';
