export const MIB = 2 ** 20;
export const MINUTE_MS = 60_000;

/** Text that leaves room, within `bytes`, for the JSON or the frame around it. */
export const justUnder = (bytes: number) => 'x'.repeat(bytes - 4096);
export const twice = (bytes: number) => 'x'.repeat(2 * bytes);

export const times = <T>(length: number, make: (index: number) => T): T[] =>
  Array.from({ length }, (_, index) => make(index));

/** An object that is `depth` objects deep. */
export const nested = (depth: number): object => (depth === 1 ? {} : { in: nested(depth - 1) });
