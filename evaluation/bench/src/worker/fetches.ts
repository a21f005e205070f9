import assert from 'node:assert/strict';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Setup } from '../contenders/contender.js';
import type { Workload } from '../workload.js';

/** A socket joins the events that a reader has not yet taken, however a server paces them. This never does. */
async function oneEventEachTurn(response: Response): Promise<Response> {
  const body = Buffer.from(await response.arrayBuffer());
  const separator = body.includes('\r\n') ? '\r\n\r\n' : '\n\n';
  let start = 0;
  const pull = async (controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> => {
    await nextTurn();
    const end = body.indexOf(separator, start);
    if (end === -1) return controller.close();
    controller.enqueue(body.subarray(start, (start = end + separator.length)));
  };
  return new Response(new ReadableStream({ pull }, { highWaterMark: 0 }), response);
}

/** The `fetch` that a workload injects, if any. A contender that never calls it fails the row. */
export function injectedFetch({ fetch: kind }: Workload, own: Setup['own']): Setup['injected'] {
  if (kind === undefined) return {};
  let called = false;
  own({ close: () => assert.ok(called, 'The injected fetch was not used.') });
  return {
    fetch(url, init) {
      called = true;
      return kind === 'turns' ? fetch(url, init).then(oneEventEachTurn) : fetch(url, init);
    },
  };
}
