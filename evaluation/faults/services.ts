import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { createScriptedServer } from 'sluice-ai/testing';
import type { PaymentRequest } from './protocol.js';
import type { Random } from './support.js';

/** A request that reached the payment service. */
export interface Attempt extends PaymentRequest {
  readonly paymentId: string;
  /** The operator had already looked for its execution's payment, and found none. */
  readonly late: boolean;
  /** False if the service answered with an earlier payment of the same key. */
  readonly paid: boolean;
}

export type Services = Awaited<ReturnType<typeof startServices>>;

/**
 * A model that asks for the payment until it sees a receipt, and a service that pays whenever it is asked. The
 * service honours an idempotency key only where an attempt is late, so that it hides no other repeat.
 */
export async function startServices(random: Random) {
  const attempts: Attempt[] = [];
  const notFound = new Set<string>();
  /** How many requests the model has had for each order. */
  const asked = new Map<string, number>();
  let gate: Promise<unknown> | undefined;

  const model = await createScriptedServer(async ({ body }) => {
    const messages = body.messages as { role: string; content: string }[];
    const order = messages.find(({ role }) => role === 'user')!.content;
    asked.set(order, (asked.get(order) ?? 0) + 1);
    await sleep(30 + random(50));
    await gate;
    return messages.at(-1)!.content.includes('paymentId')
      ? 'Paid.'
      : { toolCalls: [{ name: 'pay', arguments: { order } }] };
  });

  const paymentOf = (key: string): Attempt | undefined =>
    attempts.find(({ idempotencyKey }) => idempotencyKey === key);

  async function pay(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const request = (await json(incoming)) as PaymentRequest;
    const late = notFound.has(request.executionId);
    const earlier = paymentOf(request.idempotencyKey);
    const repeated = earlier && (late || earlier.late) ? earlier : undefined;
    const paymentId = repeated?.paymentId ?? `payment-${attempts.length}`;
    attempts.push({ ...request, paymentId, late, paid: !repeated });
    response.flushHeaders();
    await sleep(10 + random(40));
    await gate;
    response.end(JSON.stringify({ paymentId }));
  }

  const payments = createServer({ keepAliveTimeout: 0 }, (incoming, response) => {
    pay(incoming, response).catch(() => response.destroy());
  });
  await once(payments.listen(0, '127.0.0.1'), 'listening');

  return {
    modelUrl: model.baseUrl,
    paymentsUrl: `http://127.0.0.1:${(payments.address() as AddressInfo).port}`,
    attempts,
    asked,
    /** What the operator asks. */
    find({ idempotencyKey, executionId }: Pick<PaymentRequest, 'idempotencyKey' | 'executionId'>) {
      const payment = paymentOf(idempotencyKey);
      if (!payment) notFound.add(executionId);
      return payment && { paymentId: payment.paymentId };
    },
    /** Keeps back every reply until this has happened, so that the runs in flight are sure to meet it. */
    holdDuring: (event: Promise<unknown>) => (gate = event),
    async close() {
      payments.close().closeAllConnections();
      await model.close();
    },
  };
}
