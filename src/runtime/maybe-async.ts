const isThenable = (value: unknown): value is PromiseLike<unknown> =>
  typeof (value as Partial<PromiseLike<unknown>> | null | undefined)?.then === 'function';

/** `await` that does not yield when there is nothing to wait for. Most validators and checks are synchronous. */
export const andThen = <T, R>(
  value: T | PromiseLike<T>,
  next: (value: T) => R | Promise<R>,
): R | Promise<R> => (isThenable(value) ? Promise.resolve(value as PromiseLike<T>).then(next) : next(value));
