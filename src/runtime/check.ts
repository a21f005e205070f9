import { MAX_DELAY_MS, type Clock } from './clock.js';
import { AiError, type AiErrorCode } from './errors.js';

/*
 * Checks for what hosts pass in. They return copies, so later changes by the caller do not reach a queued
 * call, and their messages name the field but never quote its value. Ajv is too slow to load for this.
 */

/** Returns the value in the form that we keep, or throws `Invalid`. */
export type Check<T> = (value: unknown) => T;

/** A failed check. The path is added as it unwinds, so valid input never pays for one. */
export class Invalid extends Error {
  path = '';
  readonly code: AiErrorCode | undefined;

  constructor(problem: string, code?: AiErrorCode) {
    super(problem);
    this.code = code;
  }
}

/** Puts a field's name or an item's index in front of a failed check's path. */
export function within(step: string | number, thrown: unknown): unknown {
  if (!(thrown instanceof Invalid)) return thrown;
  const name = typeof step === 'number' ? `[${step}]` : `.${/^[\w$-]{1,64}$/.test(step) ? step : '<key>'}`;
  thrown.path = name + thrown.path;
  return thrown;
}

/** Runs a check that concerns the field called `name`. */
export function field<T>(name: string, check: () => T): T {
  try {
    return check();
  } catch (thrown) {
    throw within(name, thrown);
  }
}

/** Runs a check on the argument called `name`. */
export function read<T>(check: Check<T>, value: unknown, name: string, code: AiErrorCode): T {
  try {
    return check(value);
  } catch (thrown) {
    if (!(thrown instanceof Invalid)) throw thrown;
    throw new AiError(thrown.code ?? code, `${name}${thrown.path} ${thrown.message}.`);
  }
}

/** Checks the options of the function called `name`. */
export const readOptions = <T>(check: Check<T>, options: unknown, name: string): T =>
  read(check, options ?? {}, `${name}: options`, 'invalid_options');

export const expecting =
  <T>(expected: string, test: (value: unknown) => boolean): Check<T> =>
  (value) => {
    if (!test(value)) throw new Invalid(`must be ${expected}`);
    return value as T;
  };

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const anything: Check<unknown> = (value) => value;
export const string = expecting<string>('a string', (value) => typeof value === 'string');
export const boolean = expecting<boolean>('true or false', (value) => typeof value === 'boolean');
export const record = expecting<Record<string, unknown>>('an object', isRecord);
export const abortSignal = expecting<AbortSignal>('an AbortSignal', (value) => value instanceof AbortSignal);

export const callback = <F>(): Check<F> => expecting('a function', (value) => typeof value === 'function');

export const matching = (pattern: RegExp, expected: string): Check<string> =>
  expecting(expected, (value) => typeof value === 'string' && pattern.test(value));

export const nonEmpty = matching(/./s, 'a string that is not empty');

export const oneOf = <const T extends string>(...values: readonly T[]): Check<T> =>
  expecting(`one of ${values.map((value) => `'${value}'`).join(', ')}`, (value) =>
    values.includes(value as T),
  );

export const number = (min: number, max: number): Check<number> =>
  expecting(
    `a number from ${min} to ${max}`,
    (value) => typeof value === 'number' && value >= min && value <= max,
  );

export const integer = (min: number, max?: number): Check<number> =>
  expecting(
    max === undefined ? `an integer of at least ${min}` : `an integer from ${min} to ${max}`,
    (value) =>
      Number.isSafeInteger(value) && (value as number) >= min && (value as number) <= (max ?? Infinity),
  );

/** A time in milliseconds that a timer can keep. */
export const duration = (minMs = 1): Check<number> => number(minMs, MAX_DELAY_MS);

export const withMethods = <T>(expected: string, ...methods: readonly string[]): Check<T> =>
  expecting(
    expected,
    (value) => isRecord(value) && methods.every((name) => typeof value[name] === 'function'),
  );

export const clock = withMethods<Clock>(
  'a clock with now, setTimeout and clearTimeout',
  'now',
  'setTimeout',
  'clearTimeout',
);

/** Takes a public object that one of our factories made, and gives what `made` keeps behind it. */
export const lookUp =
  <T>(made: WeakMap<object, T>, expected: string): Check<T> =>
  (value) => {
    const behind = made.get(value as object);
    if (!behind) throw new Invalid(`must be ${expected}`);
    return behind;
  };

export function list<T>(item: Check<T>, minItems = 0, maxItems = Infinity): Check<T[]> {
  return (value) => {
    if (!Array.isArray(value)) throw new Invalid('must be an array');
    if (value.length < minItems) throw new Invalid(`must have at least ${minItems} item`);
    if (value.length > maxItems) throw new Invalid(`must have at most ${maxItems} items`);
    const items: T[] = [];
    try {
      while (items.length < value.length) items.push(item(value[items.length]));
    } catch (thrown) {
      throw within(items.length, thrown);
    }
    return items;
  };
}

export type Checks = Readonly<Record<string, Check<unknown>>>;
export type Checked<C extends Checks> = { -readonly [K in keyof C]: ReturnType<C[K]> };

/** An object with exactly these fields. One that is `undefined` counts as absent. */
export function shape<Required extends Checks, Optional extends Checks = Record<never, never>>(
  required: Required,
  optional?: Optional,
): Check<Checked<Required> & Partial<Checked<Optional>>> {
  const checks = new Map(Object.entries<Check<unknown>>({ ...required, ...optional }));
  const requiredNames = Object.keys(required);
  const unknown = (): never => {
    throw new Invalid(`is not known here. Use: ${[...checks.keys()].join(', ')}`);
  };
  return (value) => {
    const fields = record(value);
    const copy: Record<string, unknown> = {};
    let name = '';
    try {
      for (name in fields) {
        const given = fields[name];
        if (given !== undefined) copy[name] = (checks.get(name) ?? unknown)(given);
      }
      for (name of requiredNames) if (fields[name] === undefined) throw new Invalid('is required');
    } catch (thrown) {
      throw within(name, thrown);
    }
    return copy as Checked<Required> & Partial<Checked<Optional>>;
  };
}

/** An object whose `type` field picks its check. */
export function tagged<C extends Checks>(checks: C): Check<ReturnType<C[keyof C]>> {
  const byType = new Map<unknown, Check<unknown>>(Object.entries(checks));
  const unknown = shape({ type: oneOf(...Object.keys(checks)) });
  return (value) => {
    const { type } = record(value);
    return (byType.get(type)?.(value) ?? unknown({ type })) as ReturnType<C[keyof C]>;
  };
}
