const STATES_BY_COLOUR = {
  '#c98a0b': ['queued', 'backingOff', 'probing', 'draining'],
  '#2f6fed': ['active', 'attempting'],
  '#0d9aa8': ['streaming'],
  '#7c5cdb': ['executing'],
  '#e0662b': ['cancelling', 'suspending'],
  '#2b9a5b': ['settled'],
  '#d6249f': ['uncertain'],
} as const;

/** The colour of the states that only keep the books, such as `validating` and `saving`. */
export const PLAIN_COLOUR = '#6b7a94';

/** The colours that the drawings and the timeline share. */
export const STATE_COLOURS: ReadonlyMap<string, string> = new Map(
  Object.entries(STATES_BY_COLOUR).flatMap(([colour, states]) => states.map((state) => [state, colour])),
);

export const colourOf = (state: string): string => STATE_COLOURS.get(state) ?? PLAIN_COLOUR;
