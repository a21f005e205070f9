// The least tool loop on Chat Completions that keeps what a stored run must: see `RunLog`.
import type OpenAI from 'openai';
import { z } from 'zod';
import { orderArguments } from '../../work/schemas.js';
import { findOrder, orderTool } from '../../work/tools.js';
import { chatBody } from '../bodies.js';
import type { Operation, Setup } from '../contender.js';
import { logged, type RunLog } from '../run-log.js';
import { postToModel } from './calls.js';
import { postForJson } from './post.js';

type Messages = OpenAI.ChatCompletionMessageParam[];

/** Stores the call that ends `messages`, runs it, and adds its result. */
type Step = (log: RunLog<Messages>, id: string, messages: Messages) => Promise<Messages>;

function lastCall(messages: Messages): OpenAI.ChatCompletionMessageFunctionToolCall {
  const { tool_calls } = messages.at(-1) as OpenAI.ChatCompletionMessage;
  return tool_calls![0] as OpenAI.ChatCompletionMessageFunctionToolCall;
}

const inputOf = (messages: Messages): z.infer<typeof orderArguments> =>
  orderArguments.parse(JSON.parse(lastCall(messages).function.arguments));

const withResult = (messages: Messages, result: object): Messages => [
  ...messages,
  { role: 'tool', tool_call_id: lastCall(messages).id, content: JSON.stringify(result) },
];

function loop(setup: Setup, step: Step): Operation {
  const post = postToModel(setup, false);
  const body = chatBody(setup);
  const tools = [
    { type: 'function', function: { ...orderTool, parameters: z.toJSONSchema(orderArguments) } },
  ];
  return logged<Messages>(setup, (log) => async (emit) => {
    let { messages, ...fields } = body();
    const id = await log.create(messages);
    for (;;) {
      const { choices } = await postForJson<OpenAI.ChatCompletion>(post, { ...fields, tools, messages });
      const { content, tool_calls } = choices[0]!.message;
      if (!tool_calls) return log.complete(id).then(() => emit(content!));
      messages = await step(log, id, [...messages, { role: 'assistant', content, tool_calls }]);
      await log.save(id, messages);
    }
  });
}

export const storedRun = (setup: Setup): Operation =>
  loop(setup, async (log, id, messages) => {
    await log.save(id, messages);
    return withResult(messages, findOrder(inputOf(messages)));
  });

export const approvedRun = (setup: Setup): Operation =>
  loop(setup, async (log, id, asked) => {
    await log.save(id, asked, 'paused');
    const messages = await log.claim(id);
    const input = inputOf(messages);
    return withResult(messages, await log.journal(id, input, () => findOrder(input)));
  });
