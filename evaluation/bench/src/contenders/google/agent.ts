import type { CallableTool, Content, GenerateContentConfig, Tool } from '@google/genai';
import { z } from 'zod';
import { orderArguments } from '../../work/schemas.js';
import { findOrder, orderTool } from '../../work/tools.js';
import { requestsPerOperation } from '../../workload.js';
import type { Operation, Setup } from '../contender.js';
import { runOf, toolLoop } from '../tool-loop.js';
import { connect } from './calls.js';
import { generating } from './structured.js';

interface Body {
  readonly contents: Content[];
  readonly tools: Tool[];
  readonly generationConfig: GenerateContentConfig;
}

/** Automatic function calling answers every call with another request, so a tool cannot end its run. */
function finalToolRun(setup: Setup): Operation {
  const models = connect(setup);
  const send = ({ contents, tools, generationConfig }: Body): Promise<unknown> =>
    models.generateContent({ model: setup.model, contents, config: { ...generationConfig, tools } });
  return runOf(toolLoop(setup, send));
}

export function run(setup: Setup): Operation {
  if (setup.workload.byFinalTool) return finalToolRun(setup);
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
