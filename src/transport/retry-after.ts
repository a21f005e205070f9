import type { Headers } from './headers.js';

const amount = (text: string | undefined): number | undefined =>
  text !== undefined && /^\d{1,15}(\.\d+)?$/.test(text.trim()) ? Number(text) : undefined;

/** Seconds, perhaps fractional, as whole milliseconds. */
export function secondsToMs(text: string | undefined): number | undefined {
  const seconds = amount(text);
  return seconds === undefined ? undefined : Math.round(seconds * 1000);
}

/** HTTP dates are in GMT, though the oldest of their three forms does not say so. */
const httpDate = (text: string | undefined): number =>
  text !== undefined && /^[A-Z][a-z]{2}.* \d\d:\d\d:\d\d /.test(text)
    ? Date.parse(text.endsWith('GMT') ? text : `${text} GMT`)
    : NaN;

/** The wait that a reply's headers ask for. */
export function retryAfterMs(headers: Headers): number | undefined {
  const retryAfter = headers('retry-after');
  const delayMs = amount(headers('retry-after-ms')) ?? secondsToMs(retryAfter);
  if (delayMs !== undefined) return delayMs;
  // A date is read against the server's own clock, which ours may not agree with.
  const untilDate = httpDate(retryAfter) - (httpDate(headers('date')) || Date.now());
  return Number.isNaN(untilDate) ? undefined : Math.max(0, untilDate);
}
