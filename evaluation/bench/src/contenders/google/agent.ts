import type { CallableTool } from '@google/genai';
import { z } from 'zod';
import { orderArguments } from '../../work/schemas.js';
import { findOrder, orderTool } from '../../work/tools.js';
import { requestsPerOperation } from '../../workload.js';
import type { Operation, Setup } from '../contender.js';
import { connect, parameters } from './calls.js';

export function run(setup: Setup): Operation {
  const models = connect(setup);
  const functionDeclarations = [{ ...orderTool, parametersJsonSchema: z.toJSONSchema(orderArguments) }];
  const tool: CallableTool = {
    tool: async () => ({ functionDeclarations }),
    callTool: async (calls) =>
      calls.map(({ args }) => ({
        functionResponse: {
          name: orderTool.name,
          response: { output: findOrder(orderArguments.parse(args)) },
        },
      })),
  };
  const request = parameters(setup, {
    tools: [tool],
    automaticFunctionCalling: { maximumRemoteCalls: requestsPerOperation(setup.workload) },
  });
  return async (emit) => emit((await models.generateContent(request())).text ?? '');
}

export { stream as streamedRun } from './calls.js';
