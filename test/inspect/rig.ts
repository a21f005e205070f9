import { once } from 'node:events';
import { get } from 'node:http';
import { createInterface } from 'node:readline';
import { createRegistry, type Clock } from 'sluice-ai';
import { createInspector, type InspectorOptions } from 'sluice-ai/inspect';
import { onTestFinished } from 'vitest';

/** A registry whose inspector is listening. */
export async function inspected(options?: InspectorOptions, clock?: Clock) {
  const inspector = createInspector(options);
  const registry = createRegistry({ inspect: inspector.inspect, clock });
  const url = await inspector.listen();
  onTestFinished(async () => {
    await registry.close({ graceMs: 0 });
    await inspector.close();
  });

  const framesUrl = (query = '') => url.replace('/?', '/frames?') + query;
  async function frame(query?: string) {
    const response = await open(framesUrl(query));
    const { value } = await framesOf(response).next();
    response.destroy();
    return value;
  }
  return { inspector, registry, url, framesUrl, frame };
}

export async function open(url: string, options = {}) {
  const [response] = await once(get(url, { agent: false, ...options }), 'response');
  response.on('error', () => {});
  return response;
}

export async function* framesOf(response) {
  const lines = createInterface(response).on('error', () => {});
  for await (const line of lines) if (line) yield JSON.parse(line.slice('data: '.length));
}
