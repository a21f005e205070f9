import { inspect } from 'node:util';

/** The markers that JSON or `util.inspect` shows of anything that these values lead to, hidden fields included. */
export function findLeaks(values: readonly unknown[], markers: readonly string[]): string[] {
  const found = new Set<string>();
  const search = (text: string | undefined): void => {
    for (const marker of markers) if (text?.includes(marker)) found.add(marker);
  };
  for (const value of values) search(JSON.stringify(value));

  // One level at a time: at full depth, `inspect` prints a shared object again for every way to it.
  const reached = new Set(values);
  for (const value of reached) {
    search(
      inspect(value, {
        showHidden: true,
        depth: 0,
        maxStringLength: null,
        customInspect: false,
        breakLength: Infinity,
      }),
    );
    if (typeof value !== 'object' || value === null) continue;
    for (const key of Reflect.ownKeys(value)) reached.add(Reflect.get(value, key));
    if (value instanceof Map || value instanceof Set) for (const entry of value) reached.add(entry);
  }
  return [...found];
}
