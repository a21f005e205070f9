import { createAgent } from 'sluice-ai/agent';
import { maxTokens } from '../../content.js';
import { findOrder } from '../../work/tools.js';
import { requestsPerOperation } from '../../workload.js';
import type { Operation, Setup } from '../contender.js';
import { connect, messages } from './calls.js';
import { defineOrderTool, principal } from './tools.js';

export function run(setup: Setup): Operation {
  const agent = setup.own(
    createAgent({
      provider: connect(setup),
      tools: [defineOrderTool(findOrder)],
      modelOptions: { maxTokens },
      budget: { maxRequests: requestsPerOperation(setup.workload) },
    }),
  );
  return async (emit) => {
    const result = await agent.run(messages(setup.prompt), { principal });
    if (result.status !== 'completed') throw new Error(`The run ended as ${result.status}.`);
    emit(result.output);
  };
}
