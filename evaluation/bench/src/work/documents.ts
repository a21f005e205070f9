import { generator, prose } from '../content.js';
import type { Workload } from '../workload.js';

export interface Task {
  readonly id: number;
  readonly title: string;
  readonly priority: 'low' | 'high';
  readonly done: boolean;
  readonly tags: string[];
}

export type Document = { readonly tasks: Task[] } | Readonly<Record<string, string>>;

// In ASCII, so that a delta of 16 characters has 16 bytes.
const words = (count: number, seed: number): string =>
  prose(count, seed)
    .join('')
    .replaceAll(/[^\n -~]/g, '');

export function document({ shape, bytes }: NonNullable<Workload['document']>): Document {
  if (shape === 'string') return { text: words(bytes / 2, 1).slice(0, bytes) };
  if (shape === 'fields')
    return Object.fromEntries(
      Array.from({ length: bytes / 25 }, (_, at) => [`field_${at}`, words(2, at + 1)]),
    );
  const next = generator(1);
  const tasks: Task[] = [];
  for (let size = 0; size < bytes; size += JSON.stringify(tasks.at(-1)).length + 1) {
    const id = tasks.length + 1;
    const priority = next() % 3 === 0 ? 'high' : 'low';
    tasks.push({
      id,
      title: words(8, id),
      priority,
      done: next() % 2 === 0,
      tags: [words(1, id), words(2, id + 1)],
    });
  }
  return { tasks };
}
