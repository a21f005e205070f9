import { clip } from '../runtime/clip.js';
import type { Issue } from '../runtime/errors.js';

/** The validator's output, or what to mend. */
export type Verdict =
  | { readonly ok: true; readonly value: unknown }
  | { readonly ok: false; readonly issues: readonly Issue[] };

const MAX_ISSUES = 10;
const MAX_ISSUE_CHARS = 300;

const brief = (text: string): string =>
  text.length <= MAX_ISSUE_CHARS ? text : `${clip(text, MAX_ISSUE_CHARS - 1)}…`;

function spell(step: PropertyKey): string {
  if (typeof step !== 'string') return `[${String(step)}]`;
  return /^[A-Za-z_$][\w$]*$/.test(step) ? `.${step}` : `[${JSON.stringify(step)}]`;
}

/** The verdict for a validator's complaints: the first few, each once, at a bounded length. */
export function rejection<Complaint>(
  complaints: Iterable<Complaint>,
  read: (complaint: Complaint) => { steps: readonly PropertyKey[]; message: string },
): Verdict {
  const issues = new Map<string, Issue>();
  for (const complaint of complaints) {
    const { steps, message } = read(complaint);
    const issue = { path: brief(`$${steps.map(spell).join('')}`), message: brief(message) };
    if (issues.set(`${issue.path} ${issue.message}`, issue).size === MAX_ISSUES) break;
  }
  return { ok: false, issues: [...issues.values()] };
}
