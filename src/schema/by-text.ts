import type { Json } from '../runtime/json.js';

/**
 * One schema more than this, used in rotation, misses every time, so it is well over an executor's default of tools and
 * holds a whole MCP listing. A small compiled schema takes about 40 KB.
 */
const MAX_SCHEMAS = 1024;
const MAX_CHARACTERS = 2_000_000;

/** Remembers a pure function's results for the schemas that were used last. Equal ones share a result. */
export function byText<Source extends Json, Result extends object>(
  compute: (source: Source) => Result,
): (source: Source) => Result {
  /** Least recently used first. */
  const recent = new Map<string, Result>();
  let characters = 0;
  return (source) => {
    const text = JSON.stringify(source);
    const result = recent.get(text) ?? compute(source);
    if (!recent.delete(text)) characters += text.length;
    recent.set(text, result);
    for (const oldest of recent.keys()) {
      if (recent.size <= MAX_SCHEMAS && characters <= MAX_CHARACTERS) break;
      recent.delete(oldest);
      characters -= oldest.length;
    }
    return result;
  };
}
