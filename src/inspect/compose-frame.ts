import { factsOf } from './facts.js';
import type { Filter, Frame, Query, Row } from './frame.js';
import type { Trace, Tree } from './history.js';
import type { Recorder } from './recorder.js';

/** Bounds the time that a frame takes from the backend. */
const MAX_ROWS = 300;

export const FILTERS: Readonly<Record<Filter, (tree: Tree) => boolean>> = {
  all: () => true,
  live: ({ root }) => root.endMs === undefined,
  failed: ({ failed }) => failed,
  uncertain: ({ uncertain }) => uncertain,
};

function rowOf(trace: Trace, depth: number): Row {
  const { key, id, chart, name, state, startMs, endMs, transitions, inDoubt, actor } = trace;
  const facts = actor ? factsOf(actor) : trace.facts;
  return { key, id, chart, name, state, inDoubt, depth, startMs, endMs, transitions, ...facts };
}

const rowsOf = (trace: Trace, depth = 0): Row[] => [
  rowOf(trace, depth),
  ...(trace.children ?? []).flatMap((child) => rowsOf(child, depth + 1)),
];

function find(traces: readonly Trace[], key: number): Trace | undefined {
  for (const trace of traces) {
    const found = trace.key === key ? trace : trace.children && find(trace.children, key);
    if (found) return found;
  }
  return undefined;
}

/** What the recorder knows now, cut to what one page asks for. */
export function composeFrame({ history, counts, pools }: Recorder, query: Query): Frame {
  const kept = history.trees();
  const trees: Row[][] = [];
  let matching = 0;
  for (const tree of kept.filter(FILTERS[query.filter])) {
    if (matching < MAX_ROWS) trees.push(rowsOf(tree.root).slice(0, MAX_ROWS - matching));
    matching += tree.size;
  }
  const roots = kept.map(({ root }) => root);
  const selected = query.selected === undefined ? undefined : find(roots, query.selected);
  return {
    nowMs: performance.now(),
    originMs: Date.now() - performance.now(),
    counts,
    pools: [...pools].map(({ kind, name, active, queued, maxConcurrent, maxQueued }) => ({
      kind,
      name,
      active,
      queued,
      maxConcurrent,
      maxQueued,
    })),
    trees,
    selected: selected && rowOf(selected, 0),
    more: Math.max(0, matching - MAX_ROWS),
    unlisted: history.unlisted,
  };
}
