/**
 * A chart's way to the code that carries out its commands. That code holds prompts and keys, so it sits in
 * a private field, where no inspector, serializer or logger can follow it.
 */
export class Handle<Effects> {
  #effects: Effects | undefined;

  constructor(effects: Effects) {
    this.#effects = effects;
  }

  open(): Effects {
    return this.#effects!;
  }

  /** For when the actor is done, so that whoever still holds it does not hold its work. */
  close(): void {
    this.#effects = undefined;
  }
}
