import { randomUUID } from 'node:crypto';
import type { Account, Charge, Hold } from '../budget/account.js';
import { AiError } from '../runtime/errors.js';
import type { Database } from './database.js';
import type { SqlDialect, Session } from './driver.js';
import { NOTHING, raw, sql, type Row, type Sql } from './sql.js';
import { accountTopic } from './topics.js';

/*
 * A period is one row, whose `tokens` and `cost` are all that counts against its limits, so a reservation adds up
 * no history. A hold is a row only until it is settled. What counts, and is neither spent nor under a live hold,
 * is unknown: a dead replica needs nobody to clear up after it.
 */

/** How often an account starts again from nothing, in UTC. `total` never does. */
export type Period = 'hour' | 'day' | 'month' | 'total';

/** The options of `store.account`. Without a limit, an account only counts. */
export interface AccountOptions {
  readonly period: Period;
  /** In millionths of the currency. Every request then needs pricing in that currency. */
  readonly maxCostMicros?: number | undefined;
  readonly maxTotalTokens?: number | undefined;
  /** Unless set, that of the period's first priced request. */
  readonly currency?: string | undefined;
}

/** Tokens, and their cost in millionths of the account's currency. */
export interface Amount {
  readonly tokens: number;
  readonly costMicros: number;
}

/** An account's present period. All three amounts count against its limits. */
export interface AccountStatus {
  /** What providers reported. */
  readonly spent: Amount;
  /** Held for requests in flight. */
  readonly reserved: Amount;
  /** Held for requests whose usage was never reported, or whose replica died. */
  readonly unknown: Amount;
  readonly currency: string | undefined;
  /** The period's first moment, and the next one's. A `total` account has neither. */
  readonly startsAt: Date | undefined;
  readonly endsAt: Date | undefined;
}

/** A budget that replicas share. Pass it as `budget.account`. */
export interface StoredAccount extends Account {
  status(): Promise<AccountStatus>;
}

type Quote = Parameters<Account['reserve']>[0];

const LENGTHS_MS = { hour: raw('3600000'), day: raw('86400000') };

function bounds(dialect: SqlDialect, period: Period): { start: Sql; end: Sql } {
  if (period === 'total') return { start: sql`0`, end: sql`NULL` };
  if (period === 'month') return { start: dialect.monthStart(0), end: dialect.monthStart(1) };
  const length = LENGTHS_MS[period];
  const start = sql`${dialect.now} / ${length} * ${length}`;
  return { start, end: sql`${start} + ${length}` };
}

const amount = (tokens: unknown, cost: unknown): Amount => ({
  tokens: Number(tokens),
  costMicros: Number(cost),
});

function toStatus(row: Row, currency: string | undefined): AccountStatus {
  const counted = amount(row.tokens, row.cost);
  const spent = amount(row.spent_tokens, row.spent_cost);
  const reserved = amount(row.held_tokens, row.held_cost);
  const date = (time: unknown): Date | undefined =>
    row.ends_at === null ? undefined : new Date(Number(time));
  return {
    spent,
    reserved,
    unknown: {
      tokens: counted.tokens - spent.tokens - reserved.tokens,
      costMicros: counted.costMicros - spent.costMicros - reserved.costMicros,
    },
    currency: (row.currency as string | null) ?? currency,
    startsAt: date(row.starts_at),
    endsAt: date(row.ends_at),
  };
}

const unpriced = (currency = 'one currency'): AiError =>
  new AiError(
    'invalid_options',
    `The account's maxCostMicros needs pricing in ${currency}, and this request has none that fits. Set pricing on the provider or the budget.`,
  );

const exceeded = (wanted: string, limit: string): AiError =>
  new AiError(
    'budget_exceeded',
    `Reserving ${wanted} would pass the account's ${limit}. The request was not sent.`,
  );

export function createAccount(database: Database, key: string, options: AccountOptions): StoredAccount {
  const { period, maxTotalTokens = Infinity, maxCostMicros = Infinity } = options;
  const limitsCost = maxCostMicros < Infinity;
  const { now } = database.dialect;
  const { start, end } = bounds(database.dialect, period);
  const settlements = [accountTopic(key)];
  const during = (startsAt: Sql | number): Sql =>
    sql`account = ${key} AND period = ${period} AND starts_at = ${startsAt}`;

  // Amounts in different currencies are never added: without a limit on cost, the other one's is left out.
  const sameCurrency = sql`COALESCE(a.currency, excluded.currency) = excluded.currency`;
  const fits = sql`TRUE
    ${maxTotalTokens < Infinity ? sql`AND a.tokens + excluded.tokens <= ${maxTotalTokens}` : NOTHING}
    ${limitsCost ? sql`AND a.cost + excluded.cost <= ${maxCostMicros} AND ${sameCurrency}` : NOTHING}`;

  async function status(session: Session): Promise<AccountStatus> {
    const [row] = await session.query(sql`
      SELECT ${start} AS starts_at, ${end} AS ends_at,
        currency, tokens, cost, spent_tokens, spent_cost, held_tokens, held_cost
      FROM (SELECT SUM(tokens) AS held_tokens, SUM(cost) AS held_cost FROM sluice_holds
        WHERE ${during(start)} AND expires_at > ${now}) AS held
      LEFT JOIN sluice_accounts ON ${during(start)}`);
    return toStatus(row!, options.currency);
  }

  function refusal(charge: Quote, { spent, reserved, unknown, currency }: AccountStatus): AiError {
    if (limitsCost && (currency ?? charge.currency) !== charge.currency) return unpriced(currency);
    return !limitsCost || spent.tokens + reserved.tokens + unknown.tokens + charge.tokens > maxTotalTokens
      ? exceeded(`${charge.tokens} tokens`, `maxTotalTokens (${maxTotalTokens})`)
      : exceeded(`${charge.costMicros} micros`, `maxCostMicros (${maxCostMicros})`);
  }

  /** Only the settlement that deletes the hold changes the period, so a second one does nothing. */
  function hold(id: string, startsAt: number, countedCost: number | undefined): Hold {
    const remove = sql`DELETE FROM sluice_holds WHERE ${during(startsAt)} AND id = ${id}
      RETURNING tokens AS held_tokens, cost AS held_cost`;
    function spend({ tokens, costMicros }: Charge): Sql {
      const cost = countedCost === undefined ? 0 : (costMicros ?? countedCost);
      return sql`UPDATE sluice_accounts
        SET tokens = tokens - held_tokens + ${tokens}, spent_tokens = spent_tokens + ${tokens},
          cost = cost - held_cost + ${cost}, spent_cost = spent_cost + ${cost}
        FROM step WHERE ${during(startsAt)}`;
    }
    return {
      settle: (outcome) =>
        database.run({ writes: settlements }, async (session) => {
          if (outcome === 'unknown') await session.query(remove);
          else await session.chain(remove, spend(outcome === 'released' ? amount(0, 0) : outcome));
        }),
    };
  }

  async function reserve(session: Session, charge: Quote): Promise<Hold> {
    const { tokens, timeoutMs } = charge;
    const currency = options.currency ?? charge.currency;
    const priced = charge.costMicros !== undefined && charge.currency === currency;
    if (limitsCost && !priced) throw unpriced(currency);
    const cost = priced ? charge.costMicros : 0;
    // The statement checks the limits only where the period already has a row.
    if (tokens > maxTotalTokens || cost > maxCostMicros) throw refusal(charge, await status(session));
    const id = randomUUID();
    const held = await session.chain(
      sql`INSERT INTO sluice_accounts AS a (account, period, starts_at, ends_at, currency, tokens, cost)
        VALUES (${key}, ${period}, ${start}, ${end}, ${currency}, ${tokens}, ${cost})
        ON CONFLICT (account, period, starts_at) DO UPDATE
        SET tokens = a.tokens + excluded.tokens, currency = COALESCE(a.currency, excluded.currency),
          cost = a.cost + CASE WHEN ${sameCurrency} THEN excluded.cost ELSE 0 END
        WHERE ${fits} RETURNING starts_at, currency`,
      sql`INSERT INTO sluice_holds (account, period, starts_at, id, tokens, cost, expires_at)
        SELECT ${key}, ${period}, starts_at, ${id}, ${tokens},
          CASE WHEN currency = ${currency} THEN ${cost} ELSE 0 END, ${now} + ${timeoutMs}
        FROM step`,
    );
    if (!held) throw refusal(charge, await status(session));
    return hold(id, Number(held.starts_at), priced && held.currency === currency ? cost : undefined);
  }

  return {
    reserve: (charge) => database.run({ after: settlements }, (session) => reserve(session, charge)),
    status: () => database.run({ after: settlements }, status),
  };
}
