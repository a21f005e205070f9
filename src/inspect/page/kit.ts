import type { Row } from '../frame.js';

type Attributes = Readonly<Record<string, string | number | boolean | undefined>>;
type Content = string | readonly (View | false | undefined)[];

/** An element as it should be. Siblings are told apart by `data-key`, or else by their order. */
export interface View {
  readonly tag: string;
  readonly attributes: Attributes;
  readonly content: string | readonly View[];
  readonly onClick: (() => void) | undefined;
}

/** What every view is written with. */
export interface Kit {
  /** `name` is a tag and its classes, such as `div.row`. */
  readonly h: (name: string, content?: Content, attributes?: Attributes, onClick?: () => void) => View;
  readonly toggle: (label: Content, isOn: boolean, attributes: Attributes, onClick: () => void) => View;
  /** An actor's state, or how it ended if that says more. */
  readonly chip: (row: Row) => View;
  readonly count: (value: number) => string;
  readonly duration: (ms: number) => string;
}

export function createKit(): Kit {
  const h: Kit['h'] = (name, content = '', attributes = {}, onClick) => {
    const [tag, ...classes] = name.split('.');
    return {
      tag: tag!,
      attributes: { class: classes.join(' ') || undefined, ...attributes },
      content: typeof content === 'string' ? content : content.filter((view) => !!view),
      onClick,
    };
  };

  return {
    h,
    toggle: (label, isOn, attributes, onClick) =>
      h('button.toggle', label, { ...attributes, 'aria-pressed': isOn }, onClick),
    chip({ state, inDoubt, outcome, errorCode }) {
      const ending = errorCode ?? outcome ?? state;
      if (state !== 'settled') return h('span.chip', state, { 'data-tone': inDoubt ? 'uncertain' : state });
      const isGood = ['settled', 'succeeded', 'accepted', 'completed'].includes(ending);
      const isBad = errorCode !== undefined || outcome === 'failed';
      return h('span.chip', ending, { 'data-tone': isGood ? state : isBad ? 'failed' : 'queued' });
    },
    count: (value) => value.toLocaleString('en'),
    duration(ms) {
      if (ms < 1000) return `${ms.toFixed(ms < 10 ? 1 : 0)} ms`;
      return ms < 120_000
        ? `${(ms / 1000).toFixed(ms < 10_000 ? 2 : 1)} s`
        : `${Math.round(ms / 60_000)} min`;
    },
  };
}
