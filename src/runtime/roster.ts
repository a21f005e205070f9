/**
 * A set for members that come and go with every call. A `Set` is wrong for that: V8 chains the tables that it
 * outgrows, entries and all, so that each member survives until a full collection, at a quarter of a call's cost.
 */
export class Roster<T> implements Iterable<T> {
  size = 0;
  #first: Entry<T> | undefined;
  #last: Entry<T> | undefined;

  get first(): T | undefined {
    return this.#first?.member;
  }

  /** Adds a member at the end. The entry is its way out. */
  add(member: T): Entry<T> {
    const entry: Entry<T> = { member, ahead: this.#last, behind: undefined };
    if (this.#last) this.#last.behind = entry;
    else this.#first = entry;
    this.size++;
    return (this.#last = entry);
  }

  /** Call it once for an entry, and not while iterating. */
  remove(entry: Entry<T>): void {
    const { ahead, behind } = entry;
    if (ahead) ahead.behind = behind;
    else this.#first = behind;
    if (behind) behind.ahead = ahead;
    else this.#last = ahead;
    entry.member = entry.ahead = entry.behind = undefined;
    this.size--;
  }

  *[Symbol.iterator](): Iterator<T> {
    for (let entry = this.#first; entry; entry = entry.behind) yield entry.member!;
  }
}

export interface Entry<T> {
  /** Unset on removal, so that an entry that is not yet collected does not hold its member. */
  member: T | undefined;
  ahead: Entry<T> | undefined;
  behind: Entry<T> | undefined;
}
