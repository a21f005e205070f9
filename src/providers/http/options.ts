import { PROVIDER_OPTIONS, type ProviderOptions } from '../../calls/leaf.js';
import { callback, integer, Invalid, matching, type Check } from '../../runtime/check.js';
import { jsonObject, MAX_JSON_DEPTH } from '../../runtime/json.js';
import { endpointUrl } from '../../transport/endpoint.js';
import { hostHeaders } from '../../transport/headers.js';
import { TRANSPORT_OPTIONS, type TransportOptions } from '../../transport/transport.js';
import type { ProviderErrorObserver } from '../report.js';

/** The options of every built-in provider. docs/limits.md has the defaults. */
export interface HttpProviderOptions extends ProviderOptions, TransportOptions {
  /** Leave it out for a loopback server that has no key. For a remote one, pass `null`. */
  readonly apiKey?: string | null | undefined;
  /** The API's root, version included. */
  readonly baseUrl?: string | URL | undefined;
  readonly model: string;
  /** Sent with every request. They cannot set a credential. */
  readonly headers?: Readonly<Record<string, string>> | undefined;
  /** The vendor's own fields for every request, under those of each call. */
  readonly providerOptions?: Readonly<Record<string, unknown>> | undefined;
  readonly onProviderError?: ProviderErrorObserver | undefined;
  /** Gives `onProviderError` up to this much of a failed reply's raw body. */
  readonly errorBodyBytes?: number | undefined;
  readonly maxRequestBytes?: number | undefined;
  /** The bound on a buffered reply. All three bounds on replies apply after decompression. */
  readonly maxResponseBytes?: number | undefined;
  readonly maxStreamBytes?: number | undefined;
  readonly maxFrameBytes?: number | undefined;
  readonly maxJsonDepth?: number | undefined;
  readonly maxJsonNodes?: number | undefined;
}

export const UNSET_KEY =
  'is not set. Check the variable that it comes from, or pass null if the server has no key';

const trimmed = (value: unknown): unknown => (typeof value === 'string' ? value.trim() : value);
const keyText = matching(/^[!-~]+$/, 'a string of printable ASCII with no spaces');
const modelName = matching(/^\P{C}{1,256}$/u, "a model's name");

const apiKey: Check<string | null> = (value) => {
  const key = trimmed(value);
  if (key === '' || key === 'undefined') throw new Invalid(UNSET_KEY);
  return key === null ? null : keyText(key);
};

export const REQUIRED_HTTP_OPTIONS = { model: (value: unknown): string => modelName(trimmed(value)) };

export const HTTP_OPTIONS = {
  ...PROVIDER_OPTIONS,
  ...TRANSPORT_OPTIONS,
  apiKey,
  baseUrl: endpointUrl,
  headers: hostHeaders,
  providerOptions: jsonObject,
  onProviderError: callback<ProviderErrorObserver>(),
  errorBodyBytes: integer(0, 65_536),
  maxRequestBytes: integer(1),
  maxResponseBytes: integer(1),
  maxStreamBytes: integer(1),
  maxFrameBytes: integer(1),
  maxJsonDepth: integer(1, MAX_JSON_DEPTH),
  maxJsonNodes: integer(1),
};
