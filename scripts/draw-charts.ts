// Draws every chart of machines/ for the docs and for the inspector's page. With --check it only compares.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { instance, type Graph } from '@viz-js/viz';
import { StateMachine, type AnyStateMachine, type AnyStateNode } from 'xstate';
import * as machines from '../machines/index.js';
import { colourOf } from '../src/inspect/palette.js';

const INK = '#1c2433';
const LINE = '#8b95a7';
const FONT = 'Helvetica,Arial,sans-serif';
const ANY_STATE = 'any state';
/** An arrow to `cancelling` leaves most states of a chart. From this many on, they are drawn as one. */
const MIN_SHARED_SOURCES = 4;
const SHORT_LINE = /\S(.{0,20}\S|\S*)(?= |$)/g;

interface Arrow {
  readonly from: string;
  readonly to: string;
  /** Each event, with the guards under which it takes this arrow. */
  readonly events: Map<string, Set<string>>;
}

/** One arrow for each source and target. A transition that stays in its state has none. */
function arrowsOf(node: AnyStateNode): Arrow[] {
  const from = node.parent ? node.key : ANY_STATE;
  const arrows = new Map<string, Arrow>();
  for (const { target, eventType, guard } of [
    ...[...node.transitions.values()].flat(),
    ...(node.always ?? []),
  ]) {
    const to = target?.[0]?.key;
    if (to === undefined) continue;
    const arrow = arrows.get(to) ?? { from, to, events: new Map<string, Set<string>>() };
    const guards = arrow.events.get(eventType) ?? new Set<string>();
    arrows.set(to, arrow);
    arrow.events.set(eventType, guards.add(typeof guard === 'string' ? guard : ''));
  }
  return [...arrows.values()];
}

/** Breaks a text into short lines, at its spaces. */
const wrap = (text: string): string =>
  text
    .match(SHORT_LINE)!
    .map((line) => ` ${line} `)
    .join('\\n');

/** A guard is left out where the event takes the arrow without one too. */
function labelOf({ events }: Arrow): string {
  const causes = [...events].map(([event, guards]) =>
    guards.has('') ? event : `${event} [${[...guards].join(' | ')}]`,
  );
  return wrap(causes.join(', '));
}

/** Replaces arrows that differ only in their source with one, from a note that lists the sources. */
function shareSources(arrows: readonly Arrow[]): Arrow[] {
  const alike = (a: Arrow): Arrow[] => arrows.filter((b) => a.to === b.to && labelOf(a) === labelOf(b));
  return arrows.flatMap((arrow) => {
    const group = alike(arrow);
    if (group.length < MIN_SHARED_SOURCES) return [arrow];
    return group[0] === arrow ? [{ ...arrow, from: wrap(group.map(({ from }) => from).join(', ')) }] : [];
  });
}

function graphOf({ root }: AnyStateMachine): Graph {
  const states: AnyStateNode[] = Object.values(root.states);
  const arrows = shareSources([...states, root].flatMap(arrowsOf));
  const initial = root.initial.target[0]!.key;
  const notes = new Set(arrows.map(({ from }) => from).filter((from) => !(from in root.states)));
  return {
    graphAttributes: { rankdir: 'LR', nodesep: 0.18, ranksep: 0.12, pad: 0.22, bgcolor: 'white' },
    nodeAttributes: { shape: 'box', style: 'rounded,filled', fontname: FONT, fontsize: 14, fontcolor: INK },
    edgeAttributes: { color: LINE, arrowsize: 0.6, fontname: FONT, fontsize: 12, fontcolor: '#4b5568' },
    nodes: [
      { name: 'start', attributes: { shape: 'point', width: 0.1, color: INK } },
      ...states.map(({ key, type }) => ({
        name: key,
        attributes: {
          id: key,
          height: 0.42,
          margin: '0.16,0.05',
          color: colourOf(key),
          fillcolor: `${colourOf(key)}22`,
          penwidth: 1.4,
          peripheries: type === 'final' ? 2 : 1,
        },
      })),
      ...[...notes].map((name) => ({
        name,
        attributes: { label: name, style: 'rounded,dashed', color: LINE, fontsize: 11, height: 0.3 },
      })),
    ],
    edges: [
      { tail: 'start', head: initial },
      // Keeps the initial state on the left, where the chart's own transitions are its only way on.
      ...(notes.has(ANY_STATE)
        ? [{ tail: initial, head: ANY_STATE, attributes: { style: 'dashed', dir: 'none', minlen: 2 } }]
        : []),
      ...arrows.map((arrow) => ({ tail: arrow.from, head: arrow.to, attributes: { label: labelOf(arrow) } })),
    ],
  };
}

/** A hidden badge on a state's corner, in which the page writes its count. */
function badgeFor({ name, pos, width, height }: Record<string, string>): string {
  const [x, y] = pos!.split(',').map(Number) as [number, number];
  const corner = `${Math.round(x + Number(width) * 36 - 8)} ${Math.round(-y - Number(height) * 36 - 1)}`;
  return (
    `<g data-badge="${name}" visibility="hidden" transform="translate(${corner})">` +
    `<rect x="-19" y="-9" width="38" height="18" rx="9" fill="${colourOf(name!)}"/>` +
    `<text y="4" text-anchor="middle" font-family="${FONT}" font-size="12" font-weight="bold" fill="white"/></g>\n`
  );
}

const viz = await instance();

function draw(machine: AnyStateMachine): string {
  const graph = graphOf(machine);
  const { objects } = viz.renderJSON(graph) as { objects: Record<string, string>[] };
  const badges = objects.filter(({ name }) => name! in machine.states).map(badgeFor);
  return viz
    .renderString(graph, { format: 'svg_inline' })
    .replaceAll(/<!--[^]*?-->\n|<title>.*<\/title>\n| xml:space="preserve"/g, '')
    // All the drawings share one page, where ids would clash.
    .replaceAll(/ id="(\w+)"/g, (_, id: string) => (id in machine.states ? ` data-state="${id}"` : ''))
    .replace(/<\/g>\n<\/svg>/, (end) => badges.join('') + end);
}

const drawings = Object.values<unknown>(machines)
  .filter((value): value is AnyStateMachine => value instanceof StateMachine)
  .map((machine) => [machine.id, draw(machine)] as const);

const files = new Map(drawings.map(([chart, svg]) => [`docs/charts/${chart}.svg`, svg]));
files.set(
  'src/inspect/drawings.generated.ts',
  '// Written by `npm run charts`. Do not edit.\n\n' +
    '/** The SVG of each chart, as docs/charts has it. */\n' +
    'export const DRAWINGS: Readonly<Record<string, string>> = {\n' +
    drawings.map(([chart, svg]) => `  ${chart}: \`${svg.replaceAll('\n', '')}\`,\n`).join('') +
    '};\n',
);

const stale = [...files].filter(([path, text]) => !existsSync(path) || readFileSync(path, 'utf8') !== text);
if (!process.argv.includes('--check')) {
  mkdirSync('docs/charts', { recursive: true });
  for (const [path, text] of stale) writeFileSync(path, text);
} else if (stale.length > 0) {
  console.error(`These are stale. Run npm run charts:\n${stale.map(([path]) => `  ${path}`).join('\n')}`);
  process.exitCode = 1;
}
