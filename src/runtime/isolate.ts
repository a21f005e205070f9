export const ignore = (): void => {};

/** Calls a host's observer, which may throw or reject without harm to the work that it watches. */
export function notify<T>(observer: (value: T) => unknown, value: T): void {
  try {
    const returned = observer(value);
    if (returned instanceof Promise) returned.catch(ignore);
  } catch {
    // An observer has no say in the outcome.
  }
}
