/** What every contender does with partial output: it reads how far each snapshot has come. */
export class SnapshotReader {
  #count = 0;
  #length = 0;

  read(snapshot: unknown): void {
    const { tasks, text } = snapshot as { tasks?: unknown[]; text?: string };
    const length = (tasks ?? text)?.length ?? 0;
    if (length < this.#length) throw new Error('A snapshot is shorter than the one before it.');
    this.#length = length;
    this.#count += 1;
  }

  finish(): number {
    if (this.#length === 0) throw new Error('No snapshot had any content.');
    return this.#count;
  }
}
