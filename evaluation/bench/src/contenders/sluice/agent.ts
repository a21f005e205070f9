import { createAgent, fromRun, type RunActorEvent } from 'sluice-ai/agent';
import { maxTokens } from '../../content.js';
import { documentSchema } from '../../work/schemas.js';
import { findOrder } from '../../work/tools.js';
import { requestsPerOperation } from '../../workload.js';
import type { Operation, Setup } from '../contender.js';
import { connect, messages } from './calls.js';
import { hostOf } from './host.js';
import { defineOrderTool, principal } from './tools.js';

export const agentOptions = (setup: Setup) => ({
  provider: connect(setup),
  modelOptions: { maxTokens },
  budget: { maxRequests: requestsPerOperation(setup.workload) },
});

export function outputOf({ status, output }: { status: string; output?: unknown }): string {
  if (status !== 'completed') throw new Error(`The run ended as ${status}.`);
  return typeof output === 'string' ? output : JSON.stringify(output);
}

export function run(setup: Setup): Operation {
  const { document, byFinalTool, prompted } = setup.workload;
  const agent = setup.own(
    createAgent({
      ...agentOptions(setup),
      tools: [defineOrderTool(findOrder)],
      ...(document && {
        output: documentSchema(setup.workload),
        outputMode: byFinalTool ? 'tool' : prompted ? 'prompted' : 'native',
      }),
    }),
  );
  return async (emit) => emit(outputOf(await agent.run(messages(setup.prompt), { principal })));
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
