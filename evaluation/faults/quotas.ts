import { setTimeout as sleep } from 'node:timers/promises';
import { createScriptedServer } from 'sluice-ai/testing';
import { Fleet, type Replica } from './fleet.js';
import type { Trial } from './main.js';
import { AFFORDABLE_CALLS, BUDGET, SLOT_LEASE_MS, SLOTS, TENANT, TOKENS_PER_CALL } from './protocol.js';
import type { Findings } from './protocol.js';
import { breachesOf, seeded, tally, until } from './support.js';

const CALLS = 500;

/** A vendor that counts. It never answers the prompt `hold`, and answers others only when it is not `gathering`. */
async function startVendor(seed: number) {
  const random = seeded(seed);
  const seen = { requests: 0, open: 0, mostOpen: 0, gathering: false };
  const server = await createScriptedServer(async ({ body, closed }) => {
    seen.requests++;
    seen.mostOpen = Math.max(seen.mostOpen, ++seen.open);
    if (JSON.stringify(body.messages).includes('hold')) await closed;
    else await until(() => !seen.gathering).then(() => sleep(5 + random(20)));
    seen.open--;
    return { text: 'ok', usage: { inputTokens: 10, outputTokens: TOKENS_PER_CALL - 10 } };
  });
  return { server, seen };
}

type Seen = Awaited<ReturnType<typeof startVendor>>['seen'];

async function withCallers(
  { database: { address }, program, seed, unprotected }: Trial,
  work: (replicas: Replica[], seen: Seen) => Promise<Findings>,
): Promise<Findings> {
  const { server, seen } = await startVendor(seed);
  const fleet = new Fleet(program, { job: 'caller', address, modelUrl: server.baseUrl, unprotected });
  try {
    return await work(await fleet.fill(), seen);
  } finally {
    await fleet.close();
    await server.close();
  }
}

/** Shares the calls among the replicas, which make them all at once, and counts their outcomes. */
async function callFrom(replicas: Replica[], under: 'budget' | 'slots', calls: number) {
  replicas.forEach((replica, at) =>
    replica.send({ type: 'call', under, count: Math.floor((calls + at) / replicas.length), prompt: 'Hi' }),
  );
  await until(() => replicas.every((replica) => replica.said('called').length > 0), 120_000);
  return tally(replicas.flatMap((replica) => replica.said('called')).flatMap(({ outcomes }) => outcomes));
}

/** Ten times as many calls as a tenant can afford. */
export const runBudget = (trial: Trial): Promise<Findings> =>
  withCallers(trial, async (replicas, seen) => {
    const outcomes = await callFrom(replicas, 'budget', CALLS);
    // A drain waits for the last settlements.
    for (const { child } of replicas) child.kill('SIGTERM');
    await Promise.all(replicas.map(({ closed }) => closed));
    const { spent } = await (await trial.database.open()).account(TENANT, BUDGET).status();
    return {
      figures: { calls: outcomes, 'requests at the provider': seen.requests, 'tokens spent': spent.tokens },
      breaches: breachesOf({
        'The provider saw more requests than the budget allows': seen.requests > AFFORDABLE_CALLS,
        'Calls that the budget allows did not succeed': (outcomes.ok ?? 0) < AFFORDABLE_CALLS,
        'The other calls did not get budget_exceeded': outcomes.budget_exceeded !== CALLS - AFFORDABLE_CALLS,
        'The account disagrees with the provider': spent.tokens !== seen.requests * TOKENS_PER_CALL,
      }),
    };
  });

/** One replica keeps every slot for longer than a lease, and is killed. The others must wait, then have them all. */
export const runSlots = (trial: Trial): Promise<Findings> =>
  withCallers(trial, async (replicas, seen) => {
    const [holder, ...others] = replicas as [Replica, ...Replica[]];
    const samples: number[] = [];
    let sampling = true;
    async function sample(): Promise<boolean> {
      const rows = await trial.database.query<{ expires_at: unknown }>('SELECT expires_at FROM sluice_slots');
      samples.push(rows.filter((row) => Number(row.expires_at) > Date.now()).length);
      return !sampling;
    }
    const sampled = until(sample, 180_000, 25);

    holder.send({ type: 'call', under: 'slots', count: SLOTS, prompt: 'hold' });
    const held = await until(() => seen.open === SLOTS);
    seen.gathering = true;
    const calls = trial.size.runs / 2;
    const calling = callFrom(others, 'slots', calls);
    await sleep(SLOT_LEASE_MS + 500);
    holder.child.kill('SIGKILL');
    const killedAt = performance.now();
    const returned = await until(() => seen.open >= SLOTS && seen.requests >= 2 * SLOTS, 30_000);
    const returnMs = Math.round(performance.now() - killedAt);
    seen.gathering = false;
    const outcomes = await calling;
    sampling = false;
    await sampled;

    // The limit is promised among unexpired leases, and those of a replica that the machine starved may lapse.
    const stalled = replicas.filter((replica) => replica.said('stalled').length > 0).length;
    const mostLeases = Math.max(...samples);
    return {
      figures: {
        limit: SLOTS,
        calls: outcomes,
        'most at once at the provider': seen.mostOpen,
        [`most unexpired leases in ${samples.length} samples`]: mostLeases,
        [`ms until all were in use after the kill, with a lease of ${SLOT_LEASE_MS}`]: returnMs,
        'replicas that the machine stalled': stalled,
      },
      breaches: breachesOf({
        'The provider saw more at once than the limit': seen.mostOpen > SLOTS && stalled === 0,
        'The table had more unexpired leases than the limit': mostLeases > SLOTS,
        'The slots were never all taken': !held || mostLeases < SLOTS,
        "The killed replica's slots did not return": !returned,
        'Calls that waited did not succeed': outcomes.ok !== calls,
      }),
    };
  });
