import type { Operation, Setup } from '../contender.js';
import { runOf, toolLoop } from '../tool-loop.js';
import { connect } from './calls.js';

/** By default the SDK's runner keeps the history at the vendor. This least loop sends what the others do. */
export function run(setup: Setup): Operation {
  const { messages } = connect(setup);
  return runOf(toolLoop(setup, (body) => messages.create(body)));
}

export { stream as streamedRun } from './calls.js';
