import type { Operation, Setup } from '../contender.js';
import { runOf, toolLoop, type ToolLoop } from '../tool-loop.js';
import { postToModel } from './calls.js';
import { postForJson } from './post.js';

export function bareLoop(setup: Setup): ToolLoop {
  const post = postToModel(setup);
  return toolLoop(setup, (body) => postForJson(post, body));
}

export const run = (setup: Setup): Operation => runOf(bareLoop(setup));

export { stream as streamedRun } from './calls.js';
