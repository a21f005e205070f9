import { setField, type Json, type JsonLimits, type JsonObject } from '../runtime/json.js';
import { codePoints, type Branch, type Scalar } from './branch.js';
import { branchesAt, branchesOf, holdersOf, holdersOfNull } from './branches.js';
import { canonical } from './keywords.js';
import { finishedTestsIn } from './partial-finished.js';
import type { JsonListener } from './partial-tokens.js';

/** An array or object that is still open. */
export interface Frame {
  /** Its finished children. Only copies of it are handed out until it closes. */
  readonly value: Json[] | JsonObject;
  size: number;
  /** Where the child that is being written goes. */
  step: string | number;
  /** The branches that it can still meet. */
  branches: readonly Branch[];
  /** Its null fields that are, or may yet turn out to be, absent optional ones. */
  nulls: Set<string> | undefined;
  itemTexts: Set<string> | undefined;
}

function demand(condition: boolean): void {
  if (!condition) throw new RangeError('No more text can make this value valid.');
}

/** The branches that pass, of which there must be one. */
function narrow(branches: readonly Branch[], passes: (branch: Branch) => boolean): readonly Branch[] {
  const passing = branches.every(passes) ? branches : branches.filter(passes);
  demand(passing.length > 0);
  return passing;
}

/** Builds a value as it is written, and throws as soon as it is past mending. */
export class PartialTree implements JsonListener {
  readonly frames: Frame[] = [];
  /** What lies at the end of the open frames: an unfinished string, or the finished root. */
  tip: Json | undefined;
  /** Counts the changes that a reader could see. */
  changes = 0;
  readonly #root: readonly Branch[];
  readonly #testsOf: ReturnType<typeof finishedTestsIn>;
  readonly #dropsNulls: boolean;
  readonly #limits: JsonLimits;
  #nodes = 0;
  #stringBranches: readonly Branch[] = [];
  /** Counting code points reads the whole string, so it waits until the string could be too long. */
  #safeLength = 0;
  /** False once a null was left out that the final value may keep. */
  #isExact = true;

  constructor(normalSchema: JsonObject, dropsNulls: boolean, limits: JsonLimits) {
    this.#root = branchesOf(normalSchema);
    this.#testsOf = finishedTestsIn(normalSchema);
    this.#dropsNulls = dropsNulls;
    this.#limits = limits;
  }

  open(type: 'array' | 'object'): void {
    demand(this.frames.length < this.#limits.maxJsonDepth);
    const branches = narrow(this.#begin(), (branch) => branch.types.has(type));
    const value = type === 'array' ? [] : {};
    this.frames.push({ value, size: 0, step: 0, branches, nulls: undefined, itemTexts: undefined });
    this.changes++;
  }

  key(name: string): void {
    const frame = this.frames.at(-1)!;
    // The last of two equal keys wins, so what was shown of the first would be taken back.
    demand(!Object.hasOwn(frame.value, name) && !frame.nulls?.has(name));
    frame.step = name;
    frame.branches = narrow(frame.branches, (branch) => {
      const slot = branch.slot(name);
      return slot.branches.length > 0 || (this.#dropsNulls && slot.dropsNull);
    });
  }

  prefix(text: string): void {
    if (typeof this.tip !== 'string') {
      this.#stringBranches = this.#begin();
      this.#safeLength = 0;
    } else if (text.length === this.tip.length) return;
    let branches = narrow(
      this.#stringBranches,
      ({ types, members }) =>
        types.has('string') &&
        (members?.some((member) => typeof member === 'string' && member.startsWith(text)) ?? true),
    );
    if (text.length > this.#safeLength) {
      const length = codePoints(text);
      branches = narrow(branches, ({ maxLength }) => length <= maxLength);
      this.#safeLength =
        branches.reduce((least, { maxLength }) => Math.min(least, maxLength), Infinity) +
        text.length -
        length;
    }
    this.#stringBranches = branches;
    this.tip = text;
    this.changes++;
  }

  scalar(value: Scalar): void {
    const frame = this.frames.at(-1);
    if (value === null && this.#dropsNulls && frame && this.#setsNullAside(frame)) return;
    demand(typeof value !== 'number' || Number.isFinite(value));
    const branches = this.tip === undefined ? this.#begin() : this.#stringBranches;
    if (this.tip !== value) this.changes++;
    this.#finish(
      value,
      narrow(branches, (branch) => branch.accepts(value)),
    );
  }

  close(): void {
    const { value, size, nulls, branches } = this.frames.pop()!;
    if (Array.isArray(value))
      return this.#finish(
        value,
        narrow(branches, (branch) => branch.closesArray(size)),
      );
    const met = narrow(branches, (branch) => branch.closesObject(value, size, nulls));
    for (const name of nulls ?? []) {
      const dropping = met.filter((branch) => branch.slot(name).dropsNull).length;
      if (dropping === 0) {
        setField(value, name, null);
        this.changes++;
      } else if (dropping < met.length) this.#isExact = false;
    }
    this.#finish(value, met);
  }

  /** Makes room for a value, and gives the branches that it may meet. */
  #begin(): readonly Branch[] {
    demand(++this.#nodes <= this.#limits.maxJsonNodes);
    const frame = this.frames.at(-1);
    if (!frame) return this.#root;
    const { size, step } = frame;
    frame.branches = narrow(
      frame.branches,
      (branch) => size < (typeof step === 'number' ? branch.maxItems : branch.maxProperties),
    );
    return branchesAt(frame.branches, step);
  }

  #setsNullAside(frame: Frame): boolean {
    const { step, branches } = frame;
    if (typeof step !== 'string' || !branches.some((branch) => branch.slot(step).dropsNull)) return false;
    demand(++this.#nodes <= this.#limits.maxJsonNodes);
    frame.branches = holdersOfNull(branches, step);
    (frame.nulls ??= new Set()).add(step);
    return true;
  }

  #finish(value: Json, branches: readonly Branch[]): void {
    const met = this.#isExact
      ? narrow(branches, (branch) => this.#testsOf(branch).every((test) => test(value)))
      : branches;
    const frame = this.frames.at(-1);
    this.tip = frame ? undefined : value;
    if (!frame) return;
    frame.branches = holdersOf(frame.branches, frame.step, met);
    frame.size++;
    if (!Array.isArray(frame.value)) return setField(frame.value, frame.step as string, value);
    frame.step = frame.value.push(value);
    if (this.#isExact && frame.branches.some((branch) => branch.hasUniqueItems)) {
      const isRepeat = (frame.itemTexts ??= new Set()).add(canonical(value)).size < frame.size;
      if (isRepeat) frame.branches = narrow(frame.branches, (branch) => !branch.hasUniqueItems);
    }
  }
}
