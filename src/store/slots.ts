import { randomUUID } from 'node:crypto';
import type { SharedSlots } from '../policies/shared-pool.js';
import type { Database } from './database.js';
import { sql } from './sql.js';
import { slotsTopic } from './topics.js';

/*
 * Slots are numbered from 1 to the limit, and the number is in the primary key, so no race can make one more.
 * Statements that lock several rows take them in order of number, so none deadlocks.
 */

export function createSlots(database: Database, key: string, leaseMs: number): SharedSlots {
  const { dialect } = database;
  const { now } = dialect;
  const releases = [slotsTopic(key)];
  const live = sql`pool = ${key} AND expires_at > ${now}`;

  return {
    leaseMs,

    acquire: (wanted, limit) =>
      database.run({ after: releases }, async (session) => {
        // A replica that loses a race for one number tries the next, for as long as one is free.
        for (;;) {
          const [row] = await session.query(
            sql`SELECT COUNT(*) AS taken FROM sluice_slots WHERE ${live} AND slot <= ${limit}`,
          );
          const taken = Number(row!.taken);
          if (taken >= limit) return [];
          const leases = await session.query(sql`
            WITH RECURSIVE numbers (n) AS (
              SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ${Math.min(limit, taken + wanted)})
            INSERT INTO sluice_slots AS s (pool, slot, lease, expires_at)
            SELECT ${key}, n, ${`${randomUUID()}/`} || CAST(n AS TEXT), ${now} + ${leaseMs} FROM numbers
            WHERE n NOT IN (SELECT slot FROM sluice_slots WHERE ${live}) ORDER BY n LIMIT ${wanted}
            ON CONFLICT (pool, slot) DO UPDATE SET lease = excluded.lease, expires_at = excluded.expires_at
            WHERE s.expires_at <= ${now}
            RETURNING lease`);
          if (leases.length > 0) return leases.map(({ lease }) => lease as string);
        }
      }),

    // A lease that lapsed, and whose slot nobody has taken, is still doing its work and so counts again.
    renew: (leases) =>
      database.run({}, async (session) => {
        await session.write(sql`
          UPDATE sluice_slots SET expires_at = ${now} + ${leaseMs}
          WHERE pool = ${key} AND slot IN (
            SELECT slot FROM sluice_slots WHERE pool = ${key} AND lease IN (${dialect.each(leases)})
            ORDER BY slot ${dialect.forUpdate})`);
      }),

    release: (lease) =>
      database.run({ writes: releases }, async (session) => {
        await session.write(sql`DELETE FROM sluice_slots WHERE pool = ${key} AND lease = ${lease}`);
      }),
  };
}
