import type { Sink } from '../calls/dispatch.js';
import { PartialFeed } from '../calls/partial-feed.js';
import type { PartEvent } from '../model/reply.js';
import { ignore } from '../runtime/isolate.js';
import type { Json } from '../runtime/json.js';
import type { OutputSource } from './output-plan.js';
import { OutputRetry } from './output.js';
import { askHost, contextOf, type Audience, type Run } from './run.js';
import { validated } from './validators.js';

/*
 * Validators get a copy of the whole output so far. Past its start they get one only when it has grown by a
 * share of its length, which keeps the total linear.
 */
const FREE_LENGTH = 2048;
const GROWTH = 1 + 1 / 64;

/** Passes one reply's events to a run's audience, each followed by the snapshot of the output that it led to. */
export class Snapshots implements Pick<Sink, 'event' | 'whenReady'> {
  readonly #run: Run;
  readonly #audience: Audience;
  readonly #onOutput: () => void;
  #feed: PartialFeed | undefined;
  /** The part that holds the output, if it is a tool call. */
  #index: number | undefined;
  /** The newest snapshot that the validators have not seen. They see one at a time, and skip those in between. */
  #unchecked: { readonly outputName: string; readonly value: Json } | undefined;
  #checking = false;
  /** The characters of output so far, and at the last snapshot. */
  #length = 0;
  #shownLength = 0;
  #began = false;
  #closed = false;

  constructor(run: Run, audience: Audience, onOutput: () => void) {
    this.#run = run;
    this.#audience = audience;
    this.#onOutput = onOutput;
    this.#follow(run.settings.plan.textSource);
  }

  event(event: PartEvent): boolean {
    if (!this.#began) this.#onOutput();
    this.#began = true;
    if (event.type === 'part_start' && event.part.type === 'tool_call' && !this.#feed) {
      this.#follow(this.#run.settings.plan.toolSources.get(event.part.name), event.index);
    } else if (
      event.type === 'part_delta' &&
      (this.#index === undefined ? event.kind === 'text' : event.index === this.#index)
    ) {
      this.#length += event.delta.length;
      this.#feed?.push(event.delta);
    }
    return this.#audience.tell(event);
  }

  whenReady(resume: () => void): void {
    this.#audience.whenReady(resume);
  }

  close(): void {
    this.#closed = true;
    this.#feed?.close();
  }

  get #isAffordable(): boolean {
    const isCopied = this.#run.settings.validators.length > 0;
    return !isCopied || this.#length <= FREE_LENGTH || this.#length >= this.#shownLength * GROWTH;
  }

  #follow(source: OutputSource | undefined, index?: number): void {
    if (!source) return;
    this.#index = index;
    this.#length = 0;
    this.#feed = new PartialFeed(source.reader.partial(), (snapshot) => {
      const chosen = source.select(snapshot);
      if (!chosen || !this.#isAffordable) return;
      this.#shownLength = this.#length;
      this.#unchecked = { outputName: chosen.choice.name, value: chosen.value };
      if (!this.#checking) void this.#check();
    });
  }

  async #check(): Promise<void> {
    const run = this.#run;
    const { validators } = run.settings;
    this.#checking = true;
    while (this.#unchecked && !this.#closed) {
      const { outputName, value: snapshot } = this.#unchecked;
      this.#unchecked = undefined;
      // Snapshots share structure, so validators get a copy. One that throws on a missing field hides this one only.
      const value =
        validators.length === 0
          ? snapshot
          : await askHost('A validator', run.scope, (call) =>
              validated(validators, structuredClone(snapshot), contextOf(run, call, outputName, true)),
            ).catch(ignore);
      if (value !== undefined && !(value instanceof OutputRetry) && !this.#closed) {
        this.#audience.tell({ type: 'partial_output', outputName, value });
      }
    }
    this.#checking = false;
  }
}
