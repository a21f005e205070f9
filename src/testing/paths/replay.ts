import type { Model, Path, Stop } from './model.js';

/** The real thing on which a path is replayed. */
export interface Harness<Facts, Subject> {
  /** Makes a fresh subject, with its chart at the start. */
  start(): Subject | Promise<Subject>;
  /** Throws unless the subject is, or comes to rest, at this stop. */
  check(subject: Subject, stop: Stop<Facts>): unknown;
  /** Cleans up, after a failure too. It may throw for what is left over. */
  finish(subject: Subject): unknown;
}

/** A path in words, as far as its first `count` steps. */
export function describePath(path: Path<unknown>, count = path.steps.length): string {
  const words = ({ state }: Stop<unknown>): string =>
    typeof state === 'string' ? state : JSON.stringify(state);
  const clauses = path.steps.slice(0, count).map((step) => `${step.name} (${words(step)})`);
  return [`It starts ${words(path.start)}`, ...clauses].join(', then ');
}

/** Runs a path's steps on a fresh subject and checks it after each. A failure says how it was reached. */
export async function replayPath<Facts, Subject>(
  model: Model<Facts, Subject>,
  path: Path<Facts>,
  harness: Harness<Facts, Subject>,
): Promise<void> {
  const subject = await harness.start();
  const failures: unknown[] = [];
  let count = 0;
  try {
    let stop = path.start;
    await harness.check(subject, stop);
    for (const step of path.steps) {
      count++;
      await model.steps[step.name]!.run(subject, stop.facts);
      await harness.check(subject, (stop = step));
    }
  } catch (thrown) {
    failures.push(thrown);
  }
  try {
    await harness.finish(subject);
  } catch (thrown) {
    failures.push(thrown);
  }
  if (failures.length === 0) return;
  const [cause] = failures;
  throw new Error(`${describePath(path, count)}. ${cause instanceof Error ? cause.message : String(cause)}`, {
    cause,
  });
}
