import type { AiError, Ledger } from 'sluice-ai';
import { deltasOf, type Plan } from './plan.js';

/** What the caller and the handler saw of one operation. */
export interface Observation {
  readonly plan: Plan;
  /** The text that the caller was handed. */
  text: string;
  /** How many times the tool's handler started. */
  charges: number;
  /** A success, a tool's or a run's other state, `left`, or an error's code. */
  outcome?: string;
  error?: AiError;
  ledger?: Ledger | undefined;
}

/** Ends the soak at the first breach, wherever it is seen: the library would swallow an observer's exception. */
export function check(holds: boolean, breach: string, evidence?: unknown): void {
  if (holds) return;
  console.error(`Breach: ${breach}`);
  if (evidence !== undefined) console.dir(evidence, { depth: 5 });
  process.exit(1);
}

const OVERLOADS = ['queue_full', 'overloaded', 'circuit_open'];
const BY_INTERRUPTION = {
  abort: ['cancelled', 'uncertain'],
  timeout: ['timeout', 'cancelled', 'uncertain'],
  leave: ['left'],
};
const BY_FAULT: Partial<Record<string, string[]>> = {
  429: ['rate_limited'],
  500: ['server_error'],
  cutEarly: ['connection_failed'],
  cutLate: ['connection_failed', 'incomplete_stream'],
  endEarly: ['incomplete_stream', 'malformed_reply'],
  garbage: ['malformed_reply'],
};

/** Checks one operation against its plan, and against the number of its requests that reached the server. */
export function checkOperation(seen: Observation, requests: number): void {
  const { plan, text, charges, outcome, error, ledger } = seen;
  const expect = (holds: boolean, breach: string): void => check(holds, breach, { requests, ...seen });
  const explained = [
    'succeeded',
    ...OVERLOADS,
    ...(plan.interruption ? BY_INTERRUPTION[plan.interruption] : []),
    ...(plan.handler === 'throws' ? ['uncertain'] : []),
    ...plan.faults.flatMap((fault) => BY_FAULT[fault] ?? []),
  ];
  expect(explained.includes(outcome!), 'an outcome had no cause');

  if (text) {
    const request = Number(text.split('.')[1]);
    const whole = deltasOf(plan.id, request).join('');
    expect(outcome === 'succeeded' ? text === whole : whole.startsWith(text), 'text was lost or repeated');
    // A request that timed out unread can reach the server after the one that replaced it.
    if (plan.interruption !== 'timeout') expect(requests === request + 1, 'a request followed output');
  } else if (outcome === 'succeeded') {
    expect(plan.kind === 'tool' || plan.kind.startsWith('object'), 'a success had no text');
  }

  expect(charges <= 1, 'a side effect was repeated');
  if (plan.kind === 'tool')
    expect(['succeeded', 'uncertain'].includes(outcome!) === (charges === 1), 'an outcome hid its effect');
  if (error?.effect === 'none') expect(requests === 0 && charges === 0, 'an error denied what was sent');

  if (!ledger)
    return expect(plan.kind === 'tool' || outcome === 'left' || requests === 0, 'a ledger is missing');
  const { entries } = ledger;
  const reported = entries.filter(({ state }) => state === 'reported');
  // An interrupted request may have been dispatched and never have arrived.
  expect(plan.interruption ? entries.length >= requests : entries.length === requests, 'a ledger miscounted');
  expect(
    entries.every(({ state }) => state !== 'reserved'),
    'a reservation was never settled',
  );
  expect((ledger.usage.outputTokens ?? 0) === reported.length * 5, 'a ledger differs from the usage sent');
  expect(ledger.accountedTokens === reported.length * 15 + ledger.unknownTokens, 'a ledger does not add up');
}
