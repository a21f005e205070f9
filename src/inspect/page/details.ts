import type { Ledger } from '../../runtime/spending.js';
import type { Kit, View } from './kit.js';
import type { Scene } from './main.js';

/** The selected actor's facts, transitions and ledger. */
export function detailsView({ h, chip, count, duration }: Kit, { selected: row, nowMs }: Scene): View[] {
  if (!row) return [h('div.bar', [h('h2', 'Actor')]), h('p.empty', 'Select an actor in the timeline.')];

  const money = (micros: number | undefined, currency: string | undefined): string | undefined =>
    micros === undefined ? undefined : `${(micros / 1e6).toFixed(6)} ${currency}`;

  const facts = (values: Record<string, string | undefined>): View =>
    h(
      'dl',
      Object.entries(values).flatMap(([name, value]) =>
        value ? [h('dt', name), h('dd', value, { 'data-fact': name })] : [],
      ),
    );

  const ledger = ({
    requests,
    accountedTokens,
    unknownTokens,
    costMicros,
    currency,
    entries,
  }: Ledger): View =>
    h(
      'div',
      [
        h('h3', 'Ledger'),
        facts({
          requests: count(requests),
          accounted: `${count(accountedTokens)} tokens`,
          unknown: unknownTokens > 0 ? `${count(unknownTokens)} tokens` : undefined,
          cost: money(costMicros, currency),
        }),
        ...entries.map(({ provider, state, tokens, costMicros: micros, pricing }) =>
          h(
            'div.entry',
            [
              h('span', provider),
              h('span', state),
              h('span.figure', count(tokens)),
              h('span.figure', money(micros, pricing?.currency)),
            ],
            { 'data-entry': state },
          ),
        ),
      ],
      { 'data-ledger': '' },
    );

  const transitions = row.transitions.map(({ state, event, atMs }) =>
    h(
      'div.step',
      [
        h('b', state),
        h('span', event === 'xstate.init' ? '' : event),
        h('span.figure', `+${duration(atMs - row.startMs)}`),
      ],
      { 'data-tone': state, 'data-transition': state },
    ),
  );

  const { inputTokens, outputTokens } = row.usage ?? {};
  const tokens = [
    inputTokens !== undefined && `${count(inputTokens)} in`,
    outputTokens !== undefined && `${count(outputTokens)} out`,
  ];
  const doubt =
    row.chart === 'tool'
      ? 'Its side effect may have happened. Check before you repeat it.'
      : 'Work was dispatched, and nobody knows what it did. It may have been billed or had an effect.';

  return [
    h('div.bar', [h('h2', row.id), chip(row)]),
    h(
      'div.scroll.padded',
      [
        row.inDoubt && h('p.doubt', doubt),
        row.state === 'cancelling' && h('p.doubt', 'It was told to stop, and its work has not ended yet.'),
        facts({
          name: row.name,
          model: row.model,
          outcome: row.outcome,
          error: row.errorCode,
          tokens: tokens.filter(Boolean).join(', '),
          took: duration((row.endMs ?? nowMs) - row.startMs),
        }),
        row.ledger && ledger(row.ledger),
        h('h3', 'Transitions'),
        h('div', transitions),
      ],
      { 'data-details': row.id },
    ),
  ];
}
