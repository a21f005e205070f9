import { randomUUID } from 'node:crypto';

/**
 * A UUID of version 7: the time, and then 74 random bits. Such ids go to the end of an index, where a random one
 * would add a page of its own to each commit.
 */
export function orderedId(): string {
  const time = Date.now().toString(16).padStart(12, '0');
  return `${time.slice(0, 8)}-${time.slice(8)}-7${randomUUID().slice(15)}`;
}
