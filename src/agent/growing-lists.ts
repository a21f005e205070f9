import type { RequestMessage } from '../model/request.js';
import { anything, field, integer, list, record } from '../runtime/check.js';
import type { LedgerEntry } from '../runtime/spending.js';
import { toHistory } from './history.js';
import type { RunReceipt } from './results.js';

/*
 * Three lists of a run grow with each step. A checkpoint says how many items of each it keeps from the one before,
 * and holds only the rest. An item is replaced and never changed, so one that is the same object is still saved.
 */

export interface GrowingLists {
  readonly messages: readonly RequestMessage[];
  readonly receipts: readonly RunReceipt[];
  readonly entries: readonly LedgerEntry[];
}

type Name = keyof GrowingLists;
export type Kept = Readonly<Record<Name, number>>;

const NAMES: readonly Name[] = ['messages', 'receipts', 'entries'];

const forEachList = <T>(make: (name: Name) => T): Record<Name, T> => ({
  messages: make('messages'),
  receipts: make('receipts'),
  entries: make('entries'),
});

/** The lists as they stand, whatever the run adds later. */
export const copyLists = (lists: GrowingLists): GrowingLists =>
  forEachList((name) => [...lists[name]]) as GrowingLists;

/** How many items at the start of each list are saved already. */
export const keptFrom = (saved: GrowingLists, lists: GrowingLists): Kept =>
  forEachList((name) => {
    const now = lists[name];
    const changed = saved[name].findIndex((item, at) => item !== now[at]);
    return changed === -1 ? saved[name].length : changed;
  });

/** The items after those that are kept, as they are stored. */
export const storedLists = (
  lists: GrowingLists,
  kept: Kept | undefined,
): Record<Name, readonly object[]> => ({
  messages: toHistory(lists.messages.slice(kept?.messages)),
  receipts: lists.receipts.slice(kept?.receipts),
  entries: lists.entries.slice(kept?.entries),
});

type Stored = Readonly<Record<string, unknown>>;

const items = list(anything);

/** The last of these stored checkpoints, with its lists whole. */
export function joinLists(first: Stored, changes: readonly Stored[]): Stored {
  const whole = forEachList((name) => field(name, () => items(first[name])));
  for (const change of changes) {
    for (const name of NAMES) {
      whole[name].length = field('kept', () => integer(0, whole[name].length)(record(change.kept)[name]));
      for (const item of field(name, () => items(change[name]))) whole[name].push(item);
    }
  }
  return { ...(changes.at(-1) ?? first), ...whole, kept: undefined };
}
