import { AiError } from '../../runtime/errors.js';

const STOPS = { cancelled: 'was cancelled', timeout: 'timed out', closed: 'was stopped by close()' };

/** The reason of one of our own signals. A host's reason may quote anything, and is never read. */
export class Stop {
  readonly code: keyof typeof STOPS;

  constructor(code: keyof typeof STOPS) {
    this.code = code;
  }
}

const stopOf = ({ reason }: AbortSignal): Stop => (reason instanceof Stop ? reason : new Stop('cancelled'));

export function stopped(signal: AbortSignal, sent = false): AiError {
  const { code } = stopOf(signal);
  return new AiError(code, `The MCP request ${STOPS[code]}.`, { effect: sent ? 'unknown' : 'none' });
}

export function throwIfStopped(signal: AbortSignal): void {
  if (signal.aborted) throw stopped(signal);
}

/** Calls `listener` on abort, at once if that has happened. It returns the way to stop listening. */
export function onAbort(signal: AbortSignal, listener: () => void): () => void {
  if (signal.aborted) listener();
  else signal.addEventListener('abort', listener, { once: true });
  return () => signal.removeEventListener('abort', listener);
}

/** Runs work under a signal that follows its parents and a deadline, and is aborted when the work ends. */
export async function scoped<T>(
  parents: readonly AbortSignal[],
  timeoutMs: number | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const aborter = new AbortController();
  const links = parents.map((parent) => onAbort(parent, () => aborter.abort(stopOf(parent))));
  const timer = timeoutMs && setTimeout(() => aborter.abort(new Stop('timeout')), timeoutMs);
  try {
    return await work(aborter.signal);
  } finally {
    clearTimeout(timer);
    for (const unlink of links) unlink();
    aborter.abort(new Stop('cancelled'));
  }
}

/** Stops waiting on abort, and leaves the work to whoever else wants it. */
export const until = <T>(work: Promise<T>, signal: AbortSignal): Promise<T> =>
  new Promise((resolve, reject) => {
    const unlink = onAbort(signal, () => reject(stopped(signal)));
    work.finally(unlink).then(resolve, reject);
  });
