import { AiError } from '../runtime/errors.js';
import type { Json } from '../runtime/json.js';
import type {
  EffectRecord,
  ExecutionQuery,
  Intent,
  Journal,
  PriorEffect,
  UncertainExecution,
} from './contract.js';
import type { Database } from './database.js';
import type { Session } from './driver.js';
import { leaseHolds } from './runs.js';
import { andEquals, sql, type Row, type Sql } from './sql.js';
import { INTENTS, OUTCOMES } from './topics.js';

/*
 * An execution is `running` from its intent to its outcome. It is decided once it is `succeeded` or `void`, and
 * until then it is never pruned. A unique index lets a key have one execution that is not `void`.
 *
 * The exception is one that was wrongly found `void`, since its run may have begun another under the same key. When
 * that is put right its `revival` becomes its id, which lets both stand. The newest that stands speaks for the key.
 */

const JOURNAL = [INTENTS, OUTCOMES];

const toText = (value: unknown): string | undefined => JSON.stringify(value);
const fromText = <T>(text: unknown): T | undefined =>
  text === null ? undefined : (JSON.parse(text as string) as T);

const toPrior = ({ id, state, result }: Row): PriorEffect =>
  state === 'succeeded'
    ? { executionId: id as string, state, result: fromText<Json>(result) }
    : { executionId: id as string, state: 'uncertain' };

const toUncertain = (row: Row): UncertainExecution => ({
  executionId: row.id as string,
  idempotencyKey: row.idempotency_key as string,
  tenant: row.tenant as string,
  subject: row.subject as string,
  tool: row.tool as string,
  arguments: fromText<Json>(row.arguments) as Json,
  runId: (row.run_id as string | null) ?? undefined,
  startedAt: new Date(Number(row.started_at)),
  evidence: fromText<EffectRecord>(row.evidence),
});

const standing = (key: string): Sql => sql`idempotency_key = ${key} AND state <> 'void'`;

/** Ordered by `seq` itself, PostgreSQL would walk the whole journal backwards until it has statistics. */
const priorOf = (key: string, columns: Sql): Sql =>
  sql`SELECT ${columns} FROM sluice_executions WHERE ${standing(key)} ORDER BY seq + 0 DESC LIMIT 1`;

/** Evidence is JSON text that starts with its state. */
const isContradicted = sql`decided_at IS NOT NULL AND evidence IS NOT NULL
  AND evidence NOT LIKE '{"state":"' || state || '"%'`;

export function createJournal(database: Database): Journal {
  const { dialect } = database;
  const { now } = dialect;
  const isUncertain = sql`decided_at IS NULL AND (state = 'uncertain' OR expires_at <= ${now})`;

  const outcome = ({ state, result }: EffectRecord): Sql =>
    sql`state = ${state}, result = ${toText(result)}, decided_at = ${state === 'uncertain' ? null : now}`;

  function insert(session: Session, intent: Intent): Promise<boolean> {
    const { executionId, key, lease, tenant, subject, tool, timeoutMs } = intent;
    // The lock makes a claim or a cancel wait for this intent, so whoever has the run next will find it.
    const allowed = lease
      ? sql`EXISTS (SELECT 1 FROM sluice_runs WHERE ${leaseHolds(dialect, lease)} ${dialect.forShare})`
      : sql`TRUE`;
    // The margin is the time that a live replica may take to write the outcome.
    return session.write(sql`
      INSERT INTO sluice_executions
        (id, idempotency_key, run_id, tenant, subject, tool, arguments, state, started_at, expires_at)
      SELECT ${executionId}, ${key}, ${lease?.runId}, ${tenant}, ${subject}, ${tool},
        ${toText(intent.arguments)}, 'running', ${now}, ${now} + ${timeoutMs + database.timeoutMs}
      WHERE ${allowed} AND NOT EXISTS (SELECT 1 FROM sluice_executions WHERE ${standing(key)})
      ON CONFLICT (idempotency_key, revival) WHERE state <> 'void' DO NOTHING`);
  }

  async function keepEvidence(
    session: Session,
    executionId: string,
    { state, result }: EffectRecord,
  ): Promise<void> {
    // That a replica does not know either is no evidence, and must not replace any.
    if (state === 'uncertain') return;
    // A decided execution's age starts again, or it could be pruned before the host has seen the evidence.
    await session.write(sql`
      UPDATE sluice_executions
      SET evidence = ${toText({ state, result })}, decided_at = CASE WHEN decided_at IS NOT NULL THEN ${now} END
      WHERE id = ${executionId}`);
  }

  const list = (
    condition: Sql,
    { tenant, executionId, limit, after }: ExecutionQuery,
  ): Promise<UncertainExecution[]> =>
    database.run({ after: JOURNAL }, async (session) => {
      const rows = await session.query(sql`
        SELECT id, idempotency_key, run_id, tenant, subject, tool, arguments, started_at, evidence
        FROM sluice_executions
        WHERE tenant = ${tenant} AND ${condition} ${andEquals(sql`id`, executionId)}
          AND seq > COALESCE((SELECT seq FROM sluice_executions WHERE id = ${after} AND tenant = ${tenant}), 0)
        ORDER BY seq LIMIT ${limit ?? 100}`);
      return rows.map(toUncertain);
    });

  return {
    begin(intent) {
      const { key, lease } = intent;
      const earlierOutcomes = database.written(OUTCOMES);
      return database.run({ writes: [INTENTS] }, async (session) => {
        // It goes round again only if the execution that stood in its way has turned out void.
        while (!(await insert(session, intent))) {
          if (lease) {
            const [held] = await session.query(
              sql`SELECT 1 FROM sluice_runs WHERE ${leaseHolds(dialect, lease)}`,
            );
            if (!held)
              throw new AiError('lease_lost', 'This replica no longer has the run. The tool did not run.');
          }
          await earlierOutcomes;
          const [prior] = await session.query(priorOf(key, sql`id, state, result`));
          if (prior) return toPrior(prior);
        }
        return undefined;
      });
    },

    finish: (executionId, record) =>
      database.run({ writes: [OUTCOMES] }, async (session) => {
        const finished = await session.write(sql`
          UPDATE sluice_executions SET ${outcome(record)}
          WHERE id = ${executionId} AND state = 'running'`);
        if (!finished) await keepEvidence(session, executionId, record);
      }),

    addEvidence: (executionId, record) =>
      database.run({ writes: [OUTCOMES] }, (session) => keepEvidence(session, executionId, record)),

    recover: (key) =>
      database.run({ after: JOURNAL, writes: [OUTCOMES] }, async (session) => {
        const [prior] = await session.query(sql`
          UPDATE sluice_executions SET state = CASE state WHEN 'running' THEN 'uncertain' ELSE state END
          WHERE seq = (${priorOf(key, sql`seq`)}) AND state <> 'void' RETURNING id, state, result`);
        return prior && toPrior(prior);
      }),

    uncertain: (page) => list(isUncertain, page),

    contradicted: (page) => list(isContradicted, page),

    reconcile: (executionId, record, tenant) =>
      database.run({ after: JOURNAL, writes: [OUTCOMES] }, async (session) => {
        const named = sql`id = ${executionId} ${andEquals(sql`tenant`, tenant)}`;
        // A contradicted one takes only the other finding, or a repeat of the first would hide its evidence.
        const decided = await session.write(sql`
          UPDATE sluice_executions SET ${outcome(record)}, revival = CASE state WHEN 'void' THEN id ELSE revival END
          WHERE ${named} AND (${isUncertain} OR ${isContradicted} AND state <> ${record.state})`);
        if (decided) return;
        const [exists] = await session.query(sql`SELECT 1 FROM sluice_executions WHERE ${named}`);
        throw exists
          ? new AiError(
              'conflict',
              'The execution is not uncertain: it is still running, or has been decided. A decision changes only to agree with evidence against it.',
            )
          : new AiError('not_found', 'The store has no such execution.');
      }),
  };
}
