// The least tool loop that keeps what a stored run must: see `RunLog`.
import { findOrder } from '../../work/tools.js';
import type { Operation, Setup } from '../contender.js';
import { logged, type RunLog } from '../run-log.js';
import type { History, ToolLoop } from '../tool-loop.js';
import { bareLoop } from './agent.js';

/** Stores the call that ends `history`, runs it, and adds its result. */
type Step = (loop: ToolLoop, log: RunLog<History>, id: string, history: History) => Promise<History>;

function stored(setup: Setup, step: Step): Operation {
  const loop = bareLoop(setup);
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
