import type { Row } from '../frame.js';
import type { Kit, View } from './kit.js';
import type { Scene } from './main.js';

/** A bar for each actor, coloured by its states and nested under its root. */
export function timelineView({ h, toggle, chip, count, duration }: Kit, scene: Scene): View[] {
  const { frame, nowMs, filter, scale, selected, choose } = scene;
  type Span = readonly [fromMs: number, toMs: number];

  const spanOf = (rows: readonly Row[]): Span => [
    Math.min(...rows.map(({ startMs }) => startMs)),
    Math.max(...rows.map(({ endMs }) => endMs ?? nowMs)),
  ];
  const clock = (atMs: number): string => new Date(frame.originMs + atMs).toLocaleTimeString('en-GB');

  function bar({ transitions, endMs, errorCode, state: last }: Row, [fromMs, toMs]: Span): View {
    const percent = (atMs: number): number =>
      Math.min(100, Math.max(0, ((atMs - fromMs) / (toMs - fromMs || 1)) * 100));
    const pieces = transitions.map(({ state, atMs }, index) => {
      const untilMs = transitions[index + 1]?.atMs ?? endMs ?? nowMs;
      const ending = state === 'settled' && errorCode ? 'failed' : state;
      if (state === last && atMs === endMs)
        return h('i.end', '', { 'data-tone': ending, style: `left:${percent(atMs)}%`, title: state });
      const style = `left:${percent(atMs)}%;width:${percent(untilMs) - percent(atMs)}%`;
      return h('i', '', { 'data-tone': state, style, title: `${state}: ${duration(untilMs - atMs)}` });
    });
    return h('span.track', pieces);
  }

  const line = (row: Row, span: Span): View =>
    h(
      'button.row',
      [
        h('span.time', row.depth === 0 ? clock(row.startMs) : ''),
        h('span.label', [h('b', row.chart), row.name !== row.chart && h('span', row.name)], {
          style: `--depth:${row.depth}`,
          title: row.name,
        }),
        bar(row, span),
        h('span.figure', duration((row.endMs ?? nowMs) - row.startMs)),
        chip(row),
      ],
      {
        'data-key': row.key,
        'data-actor': row.id,
        'data-chart': row.chart,
        'data-name': row.name,
        'data-state': row.state,
        'data-doubt': row.inDoubt,
        'data-depth': row.depth,
        'data-error': row.errorCode,
        'aria-pressed': row.key === selected?.key,
      },
      () => choose({ selected: row, chart: row.chart }),
    );

  // Registries and breakers live for ever, and would squeeze every other bar into a sliver.
  const tasks = frame.trees.flat().filter(({ chart }) => chart !== 'registry' && chart !== 'breaker');
  const shared = scale === 'shared' && tasks.length > 0 ? spanOf(tasks) : undefined;
  const trees = frame.trees.map((rows) => {
    const span = shared ?? spanOf(rows);
    return h(
      'div.tree',
      rows.map((row) => line(row, span)),
      { 'data-key': rows[0]!.key, 'data-tree': rows[0]!.id },
    );
  });
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((share) =>
    h(
      'span',
      !shared
        ? `${share * 100}%`
        : share === 0
          ? clock(shared[0])
          : `+${duration((shared[1] - shared[0]) * share)}`,
    ),
  );

  const filters = (['all', 'live', 'failed', 'uncertain'] as const).map((name) =>
    toggle(name, name === filter, { 'data-filter': name }, () => choose({ filter: name })),
  );
  const scales = (['fit', 'shared'] as const).map((name) =>
    toggle(name === 'fit' ? 'fit each' : 'one axis', name === scale, { 'data-scale': name }, () =>
      choose({ scale: name }),
    ),
  );
  const legend = ['queued', 'active', 'streaming', 'executing', 'cancelling'].map((state) =>
    h('span', state, { 'data-tone': state }),
  );

  return [
    h('div.bar', [
      h('h2', 'Timeline'),
      h('div.toggles', filters),
      h('div.toggles', scales),
      h('div.legend', legend),
    ]),
    h('div.row.heading', [
      h('span', 'Started'),
      h('span', 'Actor'),
      h('span.ticks', ticks),
      h('span.figure', 'Took'),
      h('span', 'State'),
    ]),
    h('div.scroll', [
      h('div', trees),
      trees.length === 0 &&
        h('p.empty', filter === 'all' ? 'Waiting for the first call.' : `Nothing is ${filter}.`),
      frame.more > 0 && h('p.empty', `${count(frame.more)} older actors are not shown.`),
      frame.unlisted > 0 &&
        h(
          'p.empty',
          `${count(frame.unlisted)} actors were counted but not listed. Raise maxActors to see all.`,
        ),
    ]),
  ];
}
