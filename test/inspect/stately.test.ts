import { once } from 'node:events';
import { createWebSocketInspector } from '@statelyai/inspect';
import { createRegistry } from 'sluice-ai';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocketServer } from 'ws';
import { MARKERS, runMarkedWork } from './workload.js';

/** All that Stately's inspector sends of the marked work, up to the registry's last snapshot. */
async function recordWire() {
  const relay = new WebSocketServer({ host: '127.0.0.1', port: 0 });
  await once(relay, 'listening');
  const stately = createWebSocketInspector({
    url: `ws://127.0.0.1:${relay.address().port}`,
    maxDeferredEvents: 10_000,
  });
  onTestFinished(() => {
    stately.stop();
    relay.close();
  });
  const [socket] = await once(relay, 'connection');

  const wire: string[] = [];
  const closed = new Promise<void>((resolve) => {
    socket.on('message', (data) => {
      wire.push(String(data));
      if (JSON.parse(String(data)).event?.type === 'dispatchers.closed') resolve();
    });
  });
  await runMarkedWork(createRegistry({ inspect: stately.inspect }));
  await closed;
  return wire;
}

test("Stately's inspector gets every actor under its registry, named for its chart", async () => {
  const events = (await recordWire()).map((text) => JSON.parse(text));
  const actors = events.filter(({ type }) => type === '@xstate.actor');
  const pathOf = ({ name, parentId }) =>
    parentId ? `${pathOf(actors.find(({ sessionId }) => sessionId === parentId))}/${name}` : name;

  expect(actors.map(pathOf)).toEqual([
    'registry',
    'registry/run',
    'registry/run/call',
    'registry/breaker',
    'registry/run/call/request',
    'registry/run/call/request',
    'registry/run/tool',
    'registry/run/call',
    'registry/run/call/request',
    'registry/run/attempt',
    'registry/stream',
  ]);
  for (const { name, definition, snapshot } of actors) {
    const chart = JSON.parse(definition);
    expect(chart.id).toBe(name);
    expect(chart.states).toHaveProperty(snapshot.value);
  }
  expect(events.map(({ snapshot }) => snapshot?.value)).toEqual(
    expect.arrayContaining(['backingOff', 'executing', 'validating', 'streaming', 'settled']),
  );
});

test("no prompt, answer, argument, identity or key reaches Stately's wire", async () => {
  const wire = (await recordWire()).join('\n');

  expect(wire).toContain('find_order');
  expect(MARKERS.filter((marker) => wire.includes(marker))).toEqual([]);
});
