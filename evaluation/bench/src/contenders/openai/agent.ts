import type OpenAI from 'openai';
import { zodFunction, zodResponseFormat, zodResponsesFunction } from 'openai/helpers/zod';
import { documentSchema, orderArguments } from '../../work/schemas.js';
import { findOrder, orderTool } from '../../work/tools.js';
import { requestsPerOperation } from '../../workload.js';
import { chatBody, responsesBody } from '../bodies.js';
import type { Operation, Setup } from '../contender.js';
import { connect } from './calls.js';

/** The SDK has no runner for Responses, so this is the least loop that a caller could write. */
function responsesRun(setup: Setup): Operation {
  const { responses } = connect(setup);
  const body = responsesBody(setup);
  const tools = [zodResponsesFunction({ ...orderTool, parameters: orderArguments })];
  return async (emit) => {
    const request = { ...body(), tools };
    const input = request.input as OpenAI.Responses.ResponseInput;
    for (;;) {
      const { output, output_text } = await responses.create(request);
      const call = output.find((item) => item.type === 'function_call');
      if (!call) return emit(output_text);
      const order = findOrder(orderArguments.parse(JSON.parse(call.arguments)));
      input.push(call, {
        type: 'function_call_output',
        call_id: call.call_id,
        output: JSON.stringify(order),
      });
    }
  };
}

export function run(setup: Setup): Operation {
  if (setup.protocol === 'openai-responses') return responsesRun(setup);
  const { completions } = connect(setup).chat;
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
