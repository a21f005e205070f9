import type { LeaseState, RunLease, Runs, RunStatus, RunSummary } from './contract.js';
import type { Database, Order } from './database.js';
import type { SqlDialect, Session } from './driver.js';
import { andEquals, commaSeparated, NOTHING, sql, type Row, type Sql } from './sql.js';
import { OUTCOMES, RUNS, runTopic } from './topics.js';

/*
 * `expires_at` is when a run's lease lapses, when its pause expires, or when it ended. `abandoned` and `expired`
 * are read off it and never written, so nothing has to sweep for them.
 *
 * A checkpoint adds a row to `sluice_run_changes`. A trigger deletes those rows whenever `state` is written.
 */

const ENDED: readonly RunStatus[] = ['completed', 'failed', 'cancelled'];
const STORED_AS: Partial<Record<RunStatus, RunStatus>> = { abandoned: 'running', expired: 'paused' };

/** A condition on `sluice_runs`. */
export const leaseHolds = ({ now }: SqlDialect, { runId, token }: RunLease): Sql =>
  sql`id = ${runId} AND token = ${token} AND status = 'running' AND expires_at > ${now}`;

const toSummary = (row: Row): RunSummary => ({
  runId: row.id as string,
  tenant: row.tenant as string,
  subject: row.subject as string,
  status: row.status as RunStatus,
  version: row.version as string,
  updatedAt: new Date(Number(row.updated_at)),
});

/** The writes of one run keep their order, so an older checkpoint never lands on a newer one. */
const writeTo = (runId: string, ...alsoAfter: string[]): Order => ({
  after: [runTopic(runId), ...alsoAfter],
  writes: [runTopic(runId), RUNS],
});

async function whyRefused(session: Session, { runId }: RunLease): Promise<LeaseState> {
  const [run] = await session.query(sql`SELECT status FROM sluice_runs WHERE id = ${runId}`);
  return run?.status === 'cancelled' ? 'cancelled' : 'lost';
}

/** They are gone if the state has been written since it was read. So is its revision, which nobody can then claim. */
async function changesUpTo(session: Session, runId: string, revision: number): Promise<string[]> {
  const rows = await session.query(sql`
    SELECT change FROM sluice_run_changes WHERE run_id = ${runId} AND revision <= ${revision} ORDER BY revision`);
  return rows.map(({ change }) => change as string);
}

export function createRuns(database: Database): Runs {
  const { dialect } = database;
  const { now } = dialect;
  const currentStatus = sql`CASE
    WHEN status = 'running' AND expires_at <= ${now} THEN 'abandoned'
    WHEN status = 'paused' AND expires_at <= ${now} THEN 'expired'
    ELSE status END`;
  const summary = sql`id, tenant, subject, ${currentStatus} AS status, version, updated_at`;

  const revised = sql`revision = revision + 1, updated_at = ${now}`;
  const rewritten = (state: string | undefined): Sql => sql`state = ${state}, ${revised}`;
  const ending = (status: RunStatus): Sql =>
    sql`status = ${status}, expires_at = ${now}, ${rewritten(undefined)}`;

  function inStatus(statuses: readonly RunStatus[]): Sql {
    const wanted = [...new Set(statuses)];
    if (wanted.length === 0) return sql`FALSE`;
    // The first test is the one that an index can answer.
    return sql`status IN (${commaSeparated(wanted.map((status) => STORED_AS[status] ?? status))})
      AND ${currentStatus} IN (${commaSeparated(wanted)})`;
  }

  const update = (session: Session, columns: Sql, condition: Sql): Promise<boolean> =>
    session.write(sql`UPDATE sluice_runs SET ${columns} WHERE ${condition}`);

  async function underLease(session: Session, lease: RunLease, columns: Sql): Promise<LeaseState> {
    return (await update(session, columns, leaseHolds(dialect, lease))) ? 'held' : whyRefused(session, lease);
  }

  return {
    create: ({ agent, version, tenant, subject, state }, { runId, token }, leaseMs) =>
      database.run(writeTo(runId), async (session) => {
        await session.write(sql`
          INSERT INTO sluice_runs
            (id, agent, version, tenant, subject, status, revision, token, expires_at, updated_at, state)
          VALUES (${runId}, ${agent}, ${version}, ${tenant}, ${subject}, 'running', 1, ${token},
            ${now} + ${leaseMs}, ${now}, ${state})`);
      }),

    read: (agent, tenant, runId) =>
      database.run({ after: [runTopic(runId)] }, async (session) => {
        const [row] = await session.query(sql`
          SELECT ${summary}, revision, state,
            (SELECT COUNT(*) FROM sluice_run_changes WHERE run_id = ${runId}) AS changes
          FROM sluice_runs WHERE id = ${runId} AND agent = ${agent} AND tenant = ${tenant}`);
        if (!row) return undefined;
        const state = (row.state as string | null) ?? undefined;
        const revision = Number(row.revision);
        const changes = Number(row.changes) > 0 ? await changesUpTo(session, runId, revision) : [];
        return { ...toSummary(row), revision, state, changes };
      }),

    claim: ({ runId, token }, revision, state, leaseMs) =>
      database.run(writeTo(runId), (session) =>
        update(
          session,
          sql`status = 'running', token = ${token}, expires_at = ${now} + ${leaseMs}, ${rewritten(state)}`,
          sql`id = ${runId} AND revision = ${revision}
            AND ${currentStatus} IN ('paused', 'suspended', 'uncertain', 'abandoned')`,
        ),
      ),

    renew: (lease, leaseMs, change) =>
      database.run(writeTo(lease.runId), async (session) => {
        const extension = sql`expires_at = ${now} + ${leaseMs}`;
        if (change === undefined) return underLease(session, lease, extension);
        const added = await session.chainUpdate(
          sql`UPDATE sluice_runs SET ${extension}, ${revised} WHERE ${leaseHolds(dialect, lease)}`,
          sql`SELECT id, revision FROM sluice_runs WHERE id = ${lease.runId}`,
          sql`INSERT INTO sluice_run_changes (run_id, revision, change)
            SELECT id, revision, ${change} FROM step`,
        );
        return added ? 'held' : whyRefused(session, lease);
      }),

    release(lease, { status, state, ttlMs }) {
      if (ENDED.includes(status)) {
        return database.run(writeTo(lease.runId), (session) => underLease(session, lease, ending(status)));
      }
      const expiry = status === 'paused' && ttlMs !== undefined ? sql`${now} + ${ttlMs}` : null;
      const saved = state === undefined ? revised : rewritten(state);
      // The next replica would take an outcome that is still on its way for uncertain.
      return database.run(writeTo(lease.runId, OUTCOMES), (session) =>
        underLease(session, lease, sql`status = ${status}, expires_at = ${expiry}, ${saved}`),
      );
    },

    cancel: (agent, tenant, runId) =>
      database.run(writeTo(runId), (session) =>
        update(
          session,
          ending('cancelled'),
          sql`id = ${runId} AND agent = ${agent} AND tenant = ${tenant}
            AND status NOT IN (${commaSeparated(ENDED)})`,
        ),
      ),

    list: ({ agent, runId, status, tenant, limit, after }) =>
      database.run({ after: [RUNS] }, async (session) => {
        const owned = sql`agent = ${agent} ${andEquals(sql`tenant`, tenant)}`;
        const rows = await session.query(sql`
          SELECT ${summary} FROM sluice_runs
          WHERE ${owned} ${andEquals(sql`id`, runId)} ${status ? sql`AND ${inStatus(status)}` : NOTHING}
            AND seq > COALESCE((SELECT seq FROM sluice_runs WHERE id = ${after} AND ${owned}), 0)
          ORDER BY seq LIMIT ${limit}`);
        return rows.map(toSummary);
      }),
  };
}
