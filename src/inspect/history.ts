import type { AnyActorRef } from 'xstate';
import type { Facts, Transition } from './frame.js';

/** What is remembered of one actor. */
export class Trace {
  id = '';
  name = '';
  state = '';
  endMs: number | undefined;
  /** Set only while it lives, since its private fields hold a prompt. `facts` then take its place. */
  actor: AnyActorRef | undefined;
  facts: Facts | undefined;
  inDoubt = false;
  readonly transitions: Transition[] = [];
  children: Trace[] | undefined;
  /** Unset if the history had no room for this actor. */
  tree: Tree | undefined;
  readonly key: number;
  readonly chart: string;
  readonly startMs: number;

  constructor(key: number, chart: string, startMs: number) {
    this.key = key;
    this.chart = chart;
    this.startMs = startMs;
  }
}

/** An actor directly under its registry, with all beneath it. It is kept or forgotten whole. */
export interface Tree {
  readonly root: Trace;
  size: number;
  failed: boolean;
  uncertain: boolean;
  next: Tree | undefined;
}

/** Trees that have ended, oldest first. */
class Shelf {
  actors = 0;
  #oldest: Tree | undefined;
  #newest: Tree | undefined;

  add(tree: Tree): void {
    if (this.#oldest) this.#newest!.next = tree;
    else this.#oldest = tree;
    this.#newest = tree;
    this.actors += tree.size;
  }

  /** Says how many actors that forgot. */
  dropOldest(): number {
    const tree = this.#oldest;
    if (!tree) return 0;
    this.#oldest = tree.next;
    tree.next = undefined;
    this.actors -= tree.size;
    return tree.size;
  }

  *[Symbol.iterator](): Iterator<Tree> {
    for (let tree = this.#oldest; tree; tree = tree.next) yield tree;
  }
}

/** The share of the history in which uncertain trees are safe from ordinary traffic. */
const UNCERTAIN_SHARE = 1 / 4;

/** At most `maxActors` traces. Ended trees make room, and live ones never do: the oldest may be the stuck one. */
export class History {
  unlisted = 0;
  readonly #maxActors: number;
  readonly #live = new Set<Tree>();
  readonly #ordinary = new Shelf();
  readonly #uncertain = new Shelf();
  #actors = 0;

  constructor(maxActors: number) {
    this.#maxActors = maxActors;
  }

  add(trace: Trace, parent: Trace | undefined): void {
    const isOrphan = parent && (!parent.tree || parent.tree.root.endMs !== undefined);
    if (isOrphan || !this.#makeRoom()) {
      this.unlisted++;
      return;
    }
    this.#actors++;
    if (parent) {
      (parent.children ??= []).push(trace);
      trace.tree = parent.tree;
      trace.tree!.size++;
    } else {
      trace.tree = { root: trace, size: 1, failed: false, uncertain: false, next: undefined };
      this.#live.add(trace.tree);
    }
  }

  /** Lets the filters find the tree of an actor that has reported its outcome. */
  mark({ tree, inDoubt }: Trace, { errorCode, outcome }: Facts): void {
    if (!tree) return;
    tree.failed ||= errorCode !== undefined || outcome === 'failed';
    tree.uncertain ||= inDoubt;
  }

  /** Notes that an actor has ended, which ends its tree if it is the root. */
  end(trace: Trace): void {
    const { tree } = trace;
    if (tree?.root !== trace) return;
    this.#live.delete(tree);
    (tree.uncertain ? this.#uncertain : this.#ordinary).add(tree);
  }

  /** Newest first. */
  trees(): Tree[] {
    return [...this.#ordinary, ...this.#uncertain, ...this.#live].sort((a, b) => b.root.key - a.root.key);
  }

  #makeRoom(): boolean {
    if (this.#actors < this.#maxActors) return true;
    const isSpared = this.#uncertain.actors <= this.#maxActors * UNCERTAIN_SHARE;
    this.#actors -= (isSpared && this.#ordinary.dropOldest()) || this.#uncertain.dropOldest();
    return this.#actors < this.#maxActors;
  }
}
