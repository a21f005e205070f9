import { setTimeout as sleep } from 'node:timers/promises';
import { audit, type Landing } from './audit.js';
import { Fleet, type Replica } from './fleet.js';
import type { Trial } from './main.js';
import { startOperator } from './operator.js';
import { planFaults, type Fault } from './plan.js';
import { RUN_LEASE_MS, type Findings, type Window } from './protocol.js';
import { startServices } from './services.js';
import { seeded, until } from './support.js';

const windowsOf = ({ windows }: Replica): Window[] => [...windows.values()];

/** Pays for every order on three replicas, with one fault for each batch of orders. */
export async function runPayments({ database, program, size, seed, unprotected }: Trial): Promise<Findings> {
  const { address, control } = database;
  const faults = planFaults(size, control !== undefined, seeded(seed));
  const orders = Array.from({ length: size.runs }, (_, at) => String(at));
  const services = await startServices(seeded(seed + 1));
  const { modelUrl, paymentsUrl } = services;
  const fleet = new Fleet(program, { job: 'shop', address, modelUrl, paymentsUrl, unprotected });
  // The replicas are the first to open the store, all at once.
  await fleet.fill();
  const operator = startOperator(await database.open(), services);
  /** The replica that was last given each order. */
  const takers = new Map<string, Replica>();
  const landings: Landing[] = [];

  function place(order: string, replica: Replica): void {
    takers.set(order, replica);
    replica.send({ type: 'order', order });
  }

  async function freeze(victim: Replica, aimed: boolean): Promise<Window[]> {
    await sleep(RUN_LEASE_MS * 1.5);
    const windows = windowsOf(victim);
    // An aimed freeze lasts until the others have finished its runs. Any other may hold SQLite's write lock.
    const isTakenOver = async (): Promise<boolean> =>
      (await operator.runs()).every(
        ({ subject, status }) => !victim.windows.has(subject) || status === 'completed',
      );
    if (aimed) await until(isTakenOver, 30_000, 200);
    const frozen = [...victim.windows.keys()];
    victim.child.kill('SIGCONT');
    await until(() => !frozen.some((order) => victim.windows.has(order)));
    return windows;
  }

  async function restart(window: Window): Promise<Window[]> {
    await until(() => fleet.live.flatMap(windowsOf).includes(window), 15_000, 1);
    await services.holdDuring(control!('stop'));
    const windows = fleet.live.flatMap(windowsOf);
    await sleep(500);
    await control!('start');
    return windows;
  }

  /** Gives the windows that the runs in flight were in. */
  async function inflict(
    { kind, window, delayMs }: Fault,
    victim: Replica,
    batch: string[],
  ): Promise<Window[]> {
    const strikes = victim.said('struck').length;
    const aimed = window !== undefined && kind !== 'restart';
    if (aimed) victim.send({ type: 'aim', window, signal: kind });
    // The victim has the first five, of which one needs an approval, so its runs pass through every window.
    const { live } = fleet;
    batch.forEach((order, at) => place(order, at < 5 ? victim : live[at % live.length]!));

    if (kind === 'restart') return restart(window!);
    const struck = aimed && (await until(() => victim.said('struck').length > strikes, 15_000));
    if (!aimed) await until(() => victim.windows.size > 0, 1000, 1).then(() => sleep(delayMs));
    if (!struck) victim.child.kill(kind);
    if (kind === 'SIGSTOP') return freeze(victim, struck);
    await victim.closed;
    return kind === 'SIGTERM' ? victim.drainedAt : windowsOf(victim);
  }

  /** Like a customer with no answer, it places an order again if the store has no run for it that can go on. */
  async function isSettled(): Promise<boolean> {
    const live = await fleet.fill();
    const idle = orders.filter(
      (order) => !live.includes(takers.get(order)!) || !takers.get(order)!.windows.has(order),
    );
    const runs = (await operator.runs()).filter(({ status }) => status !== 'failed');
    const stored = new Set(runs.map(({ subject }) => subject));
    // An order that the model has seen had a run. If that has gone it is lost, and the audit must find it so.
    const unstarted = idle.filter((order) => !stored.has(order) && !services.asked.has(order));
    for (const order of unstarted) place(order, live[Number(order) % live.length]!);
    await until(() => unstarted.every((order) => services.asked.has(order)), 30_000);
    const undecided = await database.query('SELECT id FROM sluice_executions WHERE decided_at IS NULL');
    const ended = runs.every(({ status }) => status === 'completed');
    return ended && unstarted.length + undecided.length === 0 && live.every(({ windows }) => !windows.size);
  }

  try {
    for (const [at, fault] of faults.entries()) {
      const victim = (await fleet.fill())[fault.victim]!;
      const [from, to] = [at, at + 1].map((nth) => Math.round((nth * size.runs) / faults.length));
      victim.send({ type: 'grace', graceMs: fault.graceMs });
      landings.push({
        kind: fault.kind,
        victim,
        windows: await inflict(fault, victim, orders.slice(from, to)),
      });
    }
    // What a dead replica had sent to the database has landed by now.
    await sleep(RUN_LEASE_MS);
    await until(isSettled, 60_000, 300);
    return await audit({ orders, landings, fleet, services, operator, database });
  } finally {
    await Promise.all([fleet.close(), operator.close()]);
    await services.close();
  }
}
