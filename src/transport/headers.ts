import { field, Invalid, matching, record, type Check } from '../runtime/check.js';

/** Gives the value of a reply's header, by its name in lower case. */
export type Headers = (name: string) => string | undefined;

/** The media type of a reply, without its parameters. */
export function mediaType(headers: Headers): string {
  const value = headers('content-type') ?? '';
  const end = value.indexOf(';');
  return (end === -1 ? value : value.slice(0, end)).trim().toLowerCase();
}

const CREDENTIALS = new Set(['authorization', 'x-api-key', 'api-key', 'x-goog-api-key']);
const FRAMING = new Set([
  'host',
  'content-type',
  'content-length',
  'transfer-encoding',
  'keep-alive',
  'upgrade',
  'expect',
]);

const token = matching(/^[\w!#$%&'*+.^`|~-]{1,128}$/, "a header's name");

/** A header that a host may set. */
export const headerName: Check<string> = (value) => {
  const name = token(value).toLowerCase();
  if (CREDENTIALS.has(name)) throw new Invalid('is a credential header, which only apiKey may set');
  if (FRAMING.has(name)) throw new Invalid('is set by the transport');
  return name;
};

const printable = matching(/^[\t -~]*$/, 'printable ASCII on one line');

/** Values read from files and environment variables often end in a newline. */
const headerValue: Check<string> = (value) => printable(typeof value === 'string' ? value.trim() : value);

/** Headers as an object, a `Headers` or a `Map`, whose names pass `checkName`. */
export const headersNamed =
  (checkName: Check<string>): Check<Record<string, string>> =>
  (value) => {
    const fields = record(value);
    // A `Headers` or a `Map` has no fields of its own, and would read as empty.
    const given =
      Symbol.iterator in fields ? [...(value as Iterable<[string, unknown]>)] : Object.entries(fields);
    return Object.fromEntries(
      given.map(([name, text]) => field(name, () => [checkName(name), headerValue(text)])),
    );
  };

export const hostHeaders = headersNamed(headerName);
