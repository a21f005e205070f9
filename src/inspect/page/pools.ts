import type { PoolRow } from '../frame.js';
import type { Kit, View } from './kit.js';
import type { Scene } from './main.js';

/** Each pool's slots and queue. */
export function poolsView({ h, count }: Kit, { frame }: Scene): View[] {
  function meter(label: string, tone: string, used: number, limit: number | null): View {
    const share = limit ? Math.min(1, used / limit) : 0;
    // A few slots are drawn one by one.
    const cells =
      limit && limit <= 16
        ? Array.from({ length: limit }, (_, slot) => h(slot < used ? 'i.cell.taken' : 'i.cell'))
        : [h('i.cell', [used > 0 && h('i.taken', '', { style: `width:${share * 100}%` })])];
    const figure = limit === null ? count(used) : `${count(used)} / ${count(limit)}`;
    return h('div.meter', [h('span', label), h('div.cells', cells), h('span.figure', figure)], {
      'data-tone': tone,
    });
  }

  function pool({ kind, name, active, queued, maxConcurrent, maxQueued }: PoolRow): View {
    // A rate's limit is on the requests of a minute, and not on those that run at once.
    const isRate = kind === 'rate';
    const about = isRate && maxConcurrent ? `rate, ${count(maxConcurrent)} a minute` : kind;
    return h(
      'div.pool',
      [
        h('div.title', [h('b', name, { title: name }), h('span.hint', about)]),
        meter('slots', 'active', active, isRate ? null : maxConcurrent),
        maxQueued !== 0 && meter('queue', 'queued', queued, maxQueued),
      ],
      { 'data-pool': name, 'data-kind': kind, 'data-active': active, 'data-queued': queued },
    );
  }

  const pools = frame.pools.map(pool);
  return [
    h('div.bar', [h('h2', 'Pools')]),
    h('div.scroll', pools.length > 0 ? pools : [h('p.empty', 'A pool appears at its first call.')]),
  ];
}
