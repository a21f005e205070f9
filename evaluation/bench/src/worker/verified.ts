import type { Operation } from '../contenders/contender.js';

/** Runs an operation, and throws unless it emits exactly `expected`. Keeps none of the text. */
export async function verified(
  operation: Operation,
  expected: string,
  onProgress?: (characters: number) => void,
): Promise<void> {
  let characters = 0;
  await operation((text) => {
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
}
