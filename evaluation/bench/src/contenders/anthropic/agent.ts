import type Anthropic from '@anthropic-ai/sdk';
import { z } from 'zod';
import { orderArguments } from '../../work/schemas.js';
import { findOrder, orderTool } from '../../work/tools.js';
import { anthropicBody } from '../bodies.js';
import type { Operation, Setup } from '../contender.js';
import { connect } from './calls.js';

/** The SDK's runner keeps the history at the vendor, so this is the least loop that sends what the others do. */
export function run(setup: Setup): Operation {
  const { messages } = connect(setup);
  const body = anthropicBody(setup);
  const tools = [
    { ...orderTool, input_schema: z.toJSONSchema(orderArguments) as Anthropic.Tool.InputSchema },
  ];
  return async (emit) => {
    const request = { ...body(), tools };
    for (;;) {
      const { content } = await messages.create(request);
      const [block] = content;
      if (block?.type !== 'tool_use') return emit(block?.type === 'text' ? block.text : '');
      const order = JSON.stringify(findOrder(orderArguments.parse(block.input)));
      request.messages.push(
        { role: 'assistant', content },
        { role: 'user', content: [{ type: 'tool_result', tool_use_id: block.id, content: order }] },
      );
    }
  };
}

export { stream as streamedRun } from './calls.js';
