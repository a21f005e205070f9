import type { Browser } from './browser.js';
import type { Kit } from './kit.js';
import type { Scene } from './main.js';

/** Shows the chosen drawing, with a count on each state and the selected actor's path picked out. */
export function showCharts(
  { h, toggle, count }: Kit,
  scene: Scene,
  browser: Browser,
  charts: readonly string[],
): void {
  const { frame, selected, enlarged, choose } = scene;
  const shown = scene.chart ?? charts.find((chart) => chart in frame.counts) ?? 'request';
  const compact = new Intl.NumberFormat('en', { notation: 'compact' });
  const isFinal = (chart: string, state: string): boolean =>
    ['settled', 'uncertain', 'crashed'].includes(state) || (chart === 'registry' && state === 'closed');

  const tabs = charts.map((chart) => {
    const counts = frame.counts[chart] ?? {};
    const drawing = `[data-drawing="${chart}"]`;
    const path = selected?.chart === chart ? selected.transitions.map(({ state }) => state) : [];
    browser.select(drawing)[0]!.toggleAttribute('hidden', chart !== shown);

    for (const node of browser.select(`${drawing} [data-state]`)) {
      const state = node.getAttribute('data-state')!;
      const badge = `${drawing} [data-badge="${state}"]`;
      const actors = counts[state] ?? 0;
      node.setAttribute('data-count', String(actors));
      node.toggleAttribute('data-visited', path.includes(state));
      browser.select(badge)[0]!.setAttribute('visibility', actors > 0 ? 'visible' : 'hidden');
      browser.select(`${badge} text`)[0]!.textContent = compact.format(actors);
    }

    const live = Object.entries(counts).reduce(
      (sum, [state, actors]) => sum + (isFinal(chart, state) ? 0 : actors),
      0,
    );
    const label = [h('span', chart), h('span.tally', count(live), { 'data-value': live })];
    return toggle(label, chart === shown, { 'data-tab': chart }, () => choose({ chart }));
  });

  browser.select('main')[0]!.toggleAttribute('data-enlarged', enlarged);
  browser.render('tabs', [
    h('h2', 'Charts'),
    h('div.toggles', tabs),
    h('span.hint', 'Final states show totals'),
    h('div.toggles', [
      toggle('enlarge', enlarged, { 'data-enlarge': '' }, () => choose({ enlarged: !enlarged })),
    ]),
  ]);
}
