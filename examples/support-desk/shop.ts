// Stand-ins for the systems around a support desk: its tenants, their orders and a payment service.
import { db } from './database.js';

export const TENANTS = new Map([
  ['acme', { name: 'Acme Outdoors', dailyBudgetMicros: 2_000_000 }],
  ['tiny', { name: 'Tiny Trial', dailyBudgetMicros: 20_000 }],
]);

const ORDERS = [
  { tenant: 'acme', id: 'A-1001', item: 'Trail lantern', cents: 4900, status: 'delivered' },
  { tenant: 'acme', id: 'A-1002', item: 'Camp stove', cents: 8900, status: 'delivered' },
  { tenant: 'acme', id: 'A-1003', item: 'Two-person tent', cents: 21_900, status: 'lost in transit' },
  { tenant: 'tiny', id: 'T-2001', item: 'Enamel mug', cents: 1200, status: 'shipped' },
];

/** The payment service makes this order's refund and then loses its reply, to show an uncertain outcome. */
const REPLY_IS_LOST = 'A-1003';

export type Order = (typeof ORDERS)[number];

export const findOrder = (tenant: string, id: string): Order | undefined =>
  ORDERS.find((order) => order.tenant === tenant && order.id === id);

export const payments = {
  list: (tenant: string) =>
    db.query<{ key: string; orderId: string; cents: number }>(
      'SELECT idempotency_key AS key, order_id AS "orderId", cents FROM desk_refunds WHERE tenant = $1',
      tenant,
    ),

  /** False if the order was refunded under another key. Two chats can ask at once, so the database decides. */
  async refund({ tenant, id, cents }: Order, idempotencyKey: string): Promise<boolean> {
    const sql = 'INSERT INTO desk_refunds VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING';
    await db.query(sql, idempotencyKey, tenant, id, cents);
    if (!(await this.list(tenant)).some(({ key }) => key === idempotencyKey)) return false;
    if (id === REPLY_IS_LOST) throw new Error('The connection to the payment service was reset.');
    return true;
  },
};
