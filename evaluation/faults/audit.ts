import type { Database } from './database.js';
import type { Fleet, Replica } from './fleet.js';
import type { Operator } from './operator.js';
import type { Fault } from './plan.js';
import { needsApproval, WINDOWS, type Findings, type Window } from './protocol.js';
import type { Attempt, Services } from './services.js';
import { breachesOf, tally } from './support.js';

/** A fault that was inflicted, and the window of each run that it caught. */
export interface Landing {
  readonly kind: Fault['kind'];
  readonly victim: Replica;
  readonly windows: readonly Window[];
}

interface Evidence {
  readonly orders: readonly string[];
  readonly landings: readonly Landing[];
  readonly fleet: Fleet;
  readonly services: Services;
  readonly operator: Operator;
  readonly database: Database;
}

interface JournalRow {
  readonly id: string;
  readonly idempotency_key: string;
  readonly state: string;
  readonly result: string | null;
}

const EXPECTED_ENDING = { SIGKILL: 'SIGKILL', SIGTERM: 0 };

/** Holds what the payment service saw against the journal and the runs. */
export async function audit({
  orders,
  landings,
  fleet,
  services,
  operator,
  database,
}: Evidence): Promise<Findings> {
  const { attempts, asked } = services;
  const runs = await operator.runs();
  const journal = await database.query<JournalRow>('SELECT * FROM sluice_executions');
  const succeeded = journal.filter(({ state }) => state === 'succeeded');
  const payments = attempts.filter(({ paid }) => paid);
  const late = attempts.filter((attempt) => attempt.late);
  const paid = tally(payments.map(({ order }) => order));
  const completed = tally(runs.filter(({ status }) => status === 'completed').map(({ subject }) => subject));
  const endings = fleet.all.flatMap((replica) => replica.said('ended'));
  const outcomes = tally(endings.map(({ outcome }) => outcome));
  const turnedAway = new Set(
    endings
      .filter(({ outcome }) => outcome === 'closed' || outcome === 'store_failed')
      .map(({ order }) => order),
  );
  const approved = new Set(
    fleet.all.flatMap((replica) => replica.said('approving')).map(({ order }) => order),
  );
  const stalled = fleet.all
    .filter((replica) => replica.said('stalled').length > 0)
    .map(({ child }) => child.pid);

  const records = (row: JournalRow, payment: Attempt): boolean =>
    row.idempotency_key === payment.idempotencyKey &&
    row.result === JSON.stringify({ paymentId: payment.paymentId });
  const ordersOf = (some: readonly Attempt[]): string[] => some.map(({ order }) => order);
  const ofKind = (kind: Fault['kind']): Landing[] => landings.filter((landing) => landing.kind === kind);
  const hits = (kind: Fault['kind'], window: Window): number =>
    ofKind(kind).filter(({ windows }) => windows.includes(window)).length;
  const endedAsMeant = ({ ending }: Replica, { kind }: Landing): boolean =>
    (kind === 'SIGKILL' || kind === 'SIGTERM') && ending === EXPECTED_ENDING[kind];

  const breaches = breachesOf({
    'Orders paid twice': orders.filter((order) => paid[order]! > 1),
    'Orders never paid': orders.filter((order) => !paid[order]),
    'Orders paid with no approval': orders.filter((order) => needsApproval(order) && !approved.has(order)),
    'Late attempts of a replica that was never frozen': ordersOf(
      late.filter(({ pid }) => !stalled.includes(pid)),
    ),
    'Attempts with no intent in the journal': ordersOf(
      attempts.filter(({ executionId }) => !journal.some(({ id }) => id === executionId)),
    ),
    'Payments that did not end as succeeded in the journal': ordersOf(
      payments.filter((payment) => !succeeded.some((row) => records(row, payment))),
    ),
    'Successes in the journal with no payment': succeeded
      .filter((row) => !payments.some((payment) => records(row, payment)))
      .map(({ id }) => id),
    'Executions left undecided': journal
      .filter(({ state }) => state !== 'succeeded' && state !== 'void')
      .map(({ id }) => id),
    'Orders without exactly one completed run': orders.filter((order) => completed[order] !== 1),
    // A new run that meets a drain or an outage before its first request is failed, for its caller to start again.
    'Runs that failed, and whose caller was not turned away': runs
      .filter(({ status, subject }) => status === 'failed' && !turnedAway.has(subject))
      .map(({ subject }) => subject),
    'Runs that never ended': runs
      .filter(({ status }) => status !== 'completed' && status !== 'failed')
      .map(({ subject, status }) => `${subject} (${status})`),
    'Replicas that crashed, or failed to drain': fleet.all
      .filter((replica) => replica.ending !== undefined)
      .filter((replica) => !landings.some((each) => each.victim === replica && endedAsMeant(replica, each)))
      .map(({ ending }) => ending),
    'Runs that a drain left with no outcome': ofKind('SIGTERM').flatMap(({ victim }) => [
      ...victim.windows.keys(),
    ]),
    // A run that misses what it is meant to test has shown nothing.
    'Windows that no SIGKILL landed in': WINDOWS.filter((window) => hits('SIGKILL', window) === 0),
    'No frozen replica paid late': late.length === 0,
    'No replica heard that it had lost its lease': !outcomes.lease_lost,
    'No run met the restart': ofKind('restart').length > 0 && !outcomes.store_failed,
  });

  const kinds = tally(landings.map(({ kind }) => kind));
  const byKind = (window: Window): object =>
    Object.fromEntries(Object.keys(kinds).map((kind) => [kind, hits(kind as Fault['kind'], window)]));
  const figures = {
    orders: orders.length,
    'orders approved': approved.size,
    faults: kinds,
    'faults with no run in flight': landings.filter(({ windows }) => windows.length === 0).length,
    ...Object.fromEntries(WINDOWS.map((window) => [`faults that caught a run ${window}`, byKind(window)])),
    'what runs and resumes came to': outcomes,
    'runs in the store': tally(runs.map(({ status }) => status)),
    'model requests': [...asked.values()].reduce((sum, count) => sum + count, 0),
    reconciled: tally([...operator.reconciled.values()].map((was) => (was ? 'committed' : 'not committed'))),
    'requests to pay': attempts.length,
    payments: payments.length,
    'late attempts of a frozen replica': late.length,
    'repeats that the key stopped': attempts.length - payments.length,
  };
  return { figures, breaches };
}
