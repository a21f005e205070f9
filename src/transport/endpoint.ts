import { isIPv4 } from 'node:net';
import { Invalid, type Check } from '../runtime/check.js';
import { AiError } from '../runtime/errors.js';

export const isLoopback = ({ hostname }: URL): boolean =>
  hostname === 'localhost' || hostname === '[::1]' || (isIPv4(hostname) && hostname.startsWith('127.'));

/** A URL to which a credential may be sent. */
export const endpointUrl: Check<URL> = (value) => {
  const text = value instanceof URL ? value.href : value;
  if (typeof text !== 'string' || !URL.canParse(text))
    throw new Invalid("must be a URL, such as 'https://example.com/v1'");
  const url = new URL(text);
  if (url.protocol !== 'https:' && !(url.protocol === 'http:' && isLoopback(url))) {
    throw new Invalid('must start with https://, or with http:// on a loopback address');
  }
  if (url.username || url.password) throw new Invalid('must not hold credentials');
  if (url.search || url.hash) throw new Invalid('must not have a query or a fragment');
  return url;
};

/** A page that held a key would hand it to every visitor. */
export function refuseBrowser(name: string): void {
  if ((globalThis as { window?: { document?: unknown } }).window?.document === undefined) return;
  throw new AiError(
    'unsupported',
    `${name} does not run in a browser, where its key would be public. Call it from a server.`,
  );
}
