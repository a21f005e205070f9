/** One answer as a protocol puts it on the wire, buffered and as server-sent events. */
export interface Reply {
  readonly buffered: object;
  readonly opening: readonly string[];
  readonly deltas: readonly string[];
  readonly closing: readonly string[];
}

export const inputTokens = 41;
export const createdAt = 1_798_880_000;

export function dataEvent(data: object): string {
  return `data: ${JSON.stringify(data)}\n\n`;
}

export function namedEvent(type: string, fields: object = {}): string {
  return `event: ${type}\n${dataEvent({ type, ...fields })}`;
}

/** The padding that OpenAI adds to each delta, to hide its length. */
export function obfuscation(delta: string): string {
  return 'q7XbT2mKz9LwR4vN'.slice(delta.length % 16);
}
