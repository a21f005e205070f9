// The least tool loop that keeps what a stored run must: see `RunLog`.
import { findOrder } from '../../work/tools.js';
import type { Operation, Setup } from '../contender.js';
import { logged, type RunLog } from '../run-log.js';
import { toolLoop, type History, type ToolLoop } from '../tool-loop.js';
import { postToModel } from './calls.js';
import { postForJson } from './post.js';

/** Stores the call that ends `history`, runs it, and adds its result. */
type Step = (loop: ToolLoop, log: RunLog<History>, id: string, history: History) => Promise<History>;

function stored(setup: Setup, step: Step): Operation {
  const post = postToModel(setup);
  const loop = toolLoop(setup, (body) => postForJson(post, body));
  return logged<History>(setup, (log) => async (emit) => {
    const id = await log.create(loop.opening);
    const answer = await loop.run(async (asked) => {
      const history = await step(loop, log, id, asked);
      await log.save(id, history);
      return history;
    });
    await log.complete(id);
    emit(answer);
  });
}

export const storedRun = (setup: Setup): Operation =>
  stored(setup, async (loop, log, id, history) => {
    await log.save(id, history);
    return loop.withResult(history, findOrder(loop.inputOf(history)));
  });

export const approvedRun = (setup: Setup): Operation =>
  stored(setup, async (loop, log, id, asked) => {
    await log.save(id, asked, 'paused');
    const history = await log.claim(id);
    const input = loop.inputOf(history);
    return loop.withResult(history, await log.journal(id, input, () => findOrder(input)));
  });
