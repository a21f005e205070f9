import { createAgent, fromRun, type RunActorEvent } from 'sluice-ai/agent';
import { maxTokens } from '../../content.js';
import { documentSchema } from '../../work/schemas.js';
import { findOrder } from '../../work/tools.js';
import { requestsPerOperation } from '../../workload.js';
import type { Operation, Setup } from '../contender.js';
import { connect, messages } from './calls.js';
import { hostOf } from './host.js';
import { defineOrderTool, principal } from './tools.js';

export function run(setup: Setup): Operation {
  const agent = setup.own(
    createAgent({
      provider: connect(setup),
      tools: [defineOrderTool(findOrder)],
      ...(setup.workload.document && { output: documentSchema(setup.workload), outputMode: 'native' }),
      modelOptions: { maxTokens },
      budget: { maxRequests: requestsPerOperation(setup.workload) },
    }),
  );
  return async (emit) => {
    const result = await agent.run(messages(setup.prompt), { principal });
    if (result.status !== 'completed') throw new Error(`The run ended as ${result.status}.`);
    emit(typeof result.output === 'string' ? result.output : JSON.stringify(result.output));
  };
}

export function streamedRun(setup: Setup): Operation {
  const agent = setup.own(createAgent({ provider: connect(setup), modelOptions: { maxTokens } }));
  if (setup.workload.method === 'invoke') {
    const host = hostOf<RunActorEvent>(fromRun(agent));
    return (emit) =>
      host({ input: messages(setup.prompt) }, (heard) => {
        if (heard.type === 'run.event' && heard.event.type === 'part_delta') emit(heard.event.delta);
        return heard.type === 'run.done';
      });
  }
  return async (emit) => {
    for await (const event of agent.stream(messages(setup.prompt))) {
      if (event.type === 'part_delta') emit(event.delta);
    }
  };
}
