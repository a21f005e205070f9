import type { CallableTool } from '@google/genai';
import { z } from 'zod';
import { orderArguments } from '../../work/schemas.js';
import { findOrder, orderTool } from '../../work/tools.js';
import { requestsPerOperation } from '../../workload.js';
import type { Operation, Setup } from '../contender.js';
import { generating } from './structured.js';

export function run(setup: Setup): Operation {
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
  return generating(setup, {
    tools: [tool],
    automaticFunctionCalling: { maximumRemoteCalls: requestsPerOperation(setup.workload) },
  });
}

export { stream as streamedRun } from './calls.js';
