import type { Operation } from '../contenders/contender.js';

/** Runs an operation, and throws unless it emits exactly `expected`. Keeps none of the text. */
export async function verified(
  operation: Operation,
  expected: string,
  onProgress?: (characters: number) => void,
): Promise<number | void> {
  let characters = 0;
  const snapshots = await operation((text) => {
    if (text === '') return;
    if (expected.slice(characters, characters + text.length) !== text) {
      throw new Error(`The answer is wrong after ${characters} characters.`);
    }
    characters += text.length;
    onProgress?.(characters);
  });
  if (characters !== expected.length) {
    throw new Error(`The answer ended after ${characters} of ${expected.length} characters.`);
  }
  return snapshots;
}

/** Runs a task this many times over in each of `atOnce` lanes, and adds up what it returns. */
export async function inLanes(
  atOnce: number,
  timesPerLane: number,
  task: () => Promise<number | void>,
): Promise<number> {
  let total = 0;
  const lane = async (): Promise<void> => {
    for (let done = 0; done < timesPerLane; done += 1) {
      const count = await task();
      total += count ?? 0;
    }
  };
  await Promise.all(Array.from({ length: atOnce }, lane));
  return total;
}
