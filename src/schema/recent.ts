import type { JsonObject } from '../runtime/json.js';

/**
 * One schema more than this, used in rotation, misses every time, so it is well over an executor's default of tools and
 * holds a whole MCP listing. A small compiled schema takes about 40 KB.
 */
const MAX_SCHEMAS = 1024;
const MAX_CHARACTERS = 2_000_000;

/** The schemas that were used last, each under a key. */
export class RecentSchemas {
  /** Least recently used first. */
  readonly #entries = new Map<string, { readonly schema: JsonObject; readonly characters: number }>();
  #characters = 0;

  get(key: string): JsonObject | undefined {
    const entry = this.#entries.get(key);
    if (entry && this.#entries.delete(key)) this.#entries.set(key, entry);
    return entry?.schema;
  }

  /** `characters` is the length of the schema's JSON text. */
  add(key: string, schema: JsonObject, characters: number): JsonObject {
    this.#forget(key);
    this.#entries.set(key, { schema, characters });
    this.#characters += characters;
    for (const oldest of this.#entries.keys()) {
      if (this.#entries.size <= MAX_SCHEMAS && this.#characters <= MAX_CHARACTERS) break;
      this.#forget(oldest);
    }
    return schema;
  }

  #forget(key: string): void {
    this.#characters -= this.#entries.get(key)?.characters ?? 0;
    this.#entries.delete(key);
  }
}
