import type { Sink } from '../calls/dispatch.js';
import { PartialFeed } from '../calls/partial-feed.js';
import type { PartEvent } from '../model/reply.js';
import { ignore } from '../runtime/isolate.js';
import type { Json } from '../runtime/json.js';
import type { OutputSource } from './output-plan.js';
import { OutputRetry } from './output.js';
import { askHost, contextOf, type Audience, type Run } from './run.js';
import { validated } from './validators.js';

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

  #follow(source: OutputSource | undefined, index?: number): void {
    if (!source) return;
    this.#index = index;
    this.#feed = new PartialFeed(source.reader.partial(), (snapshot) => {
      const chosen = source.select(snapshot);
      if (!chosen) return;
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
