import type { Parts } from '../document.js';
import type { Filter, Frame, Row } from '../frame.js';
import type { View } from './kit.js';

/** What the reader has chosen to look at. */
export interface Choices {
  /** Until one is chosen, the first that has had an actor is shown. */
  readonly chart: string | undefined;
  readonly enlarged: boolean;
  readonly filter: Filter;
  /** Whether each tree fills the width, or all share one axis. */
  readonly scale: 'fit' | 'shared';
  readonly selected: Row | undefined;
  readonly paused: boolean;
}

/** What a view is given. */
export interface Scene extends Choices {
  readonly frame: Frame;
  /** The backend's time, which moves on between frames. */
  readonly nowMs: number;
  readonly choose: (change: Partial<Choices>) => void;
}

export function runPage(parts: Parts, charts: readonly string[]): void {
  const browser = parts.connect();
  const kit = parts.createKit();
  const { h, toggle, count } = kit;
  let choices: Choices = {
    chart: undefined,
    enlarged: false,
    filter: 'all',
    scale: 'fit',
    selected: undefined,
    paused: false,
  };
  let frame: Frame | undefined;
  let receivedAtMs = 0;
  let connected = false;
  let unfollow = follow();

  function follow(): () => void {
    const onFrame = (latest: Frame): void => {
      frame = latest;
      receivedAtMs = performance.now();
      connected = true;
      choices = { ...choices, selected: latest.selected ?? choices.selected };
      draw();
    };
    return browser.follow({ filter: choices.filter, selected: choices.selected?.key }, onFrame, () => {
      connected = false;
      draw();
    });
  }

  function choose(change: Partial<Choices>): void {
    // The server does the filtering, so a new filter needs a new frame.
    choices = { ...choices, ...change, ...(change.filter && { paused: false }) };
    unfollow();
    if (!choices.paused) unfollow = follow();
    draw();
  }

  function header({ frame: { pools, counts }, paused }: Scene): View[] {
    const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
    // A call or a run only sums up the requests and tools beneath it.
    const inState = (...states: string[]): number =>
      sum(
        ['request', 'stream', 'tool'].flatMap((chart) => states.map((state) => counts[chart]?.[state] ?? 0)),
      );
    const holding = pools.filter(({ kind }) => kind === 'provider' || kind === 'tools');
    const total = (name: string, value: number, onClick?: () => void): View =>
      h(
        onClick ? 'button.total' : 'div.total',
        [h('b', count(value)), h('span', name)],
        { 'data-total': name, 'data-value': value },
        onClick,
      );
    const status = !connected ? 'disconnected' : paused ? 'paused' : 'live';
    return [
      h('h1', [h('b', 'Sluice'), h('span', 'inspector')]),
      total('running', sum(holding.map(({ active }) => active))),
      total('queued', inState('queued')),
      total('cancelling', inState('cancelling'), () => choose({ filter: 'live' })),
      total('settled', inState('settled')),
      total('uncertain', inState('uncertain'), () => choose({ filter: 'uncertain' })),
      h('span.status', status, { 'data-connection': status, role: 'status' }),
      toggle(paused ? 'Resume' : 'Pause', paused, { 'data-pause': '' }, () => choose({ paused: !paused })),
    ];
  }

  function draw(): void {
    if (!frame) return;
    const sinceMs = connected && !choices.paused ? performance.now() - receivedAtMs : 0;
    const scene: Scene = { ...choices, frame, nowMs: frame.nowMs + sinceMs, choose };
    browser.render('header', header(scene));
    parts.showCharts(kit, scene, browser, charts);
    browser.render('pools', parts.poolsView(kit, scene));
    browser.render('timeline', parts.timelineView(kit, scene));
    browser.render('details', parts.detailsView(kit, scene));
  }

  // No frame comes while nothing changes, but the bars of live actors still grow.
  setInterval(draw, 500);
}
