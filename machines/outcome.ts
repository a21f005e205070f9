/** What a piece of work did to the outside world: nothing, something that we know, or nobody knows. */
export type Effect = 'none' | 'known' | 'unknown';

/** All that a chart learns of a failure. The error itself stays behind the handle. */
export interface Failure {
  readonly code: string;
  readonly effect: Effect;
}

/** What every task's chart starts from. */
export interface Identity {
  readonly id: string;
  /** The id of the task whose actor is this one's parent. Absent directly under the registry. */
  readonly parentId: string | undefined;
}
