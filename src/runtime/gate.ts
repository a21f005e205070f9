/** Holds up a loop that pulls, for as long as its reader is behind. */
export class Gate {
  /** Set while the gate is shut. Checking it first spares an open gate the cost of an `await`. */
  reopened: Promise<void> | undefined;
  #open: (() => void) | undefined;

  shut(): void {
    this.reopened ??= new Promise((resolve) => (this.#open = resolve));
  }

  open(): void {
    this.reopened = undefined;
    this.#open?.();
  }
}
