// Stands for a browser that has the inspector's page open: it reads the frames, outside the measured process.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { get, type IncomingMessage } from 'node:http';
import { serve } from '../child.js';

let feed: IncomingMessage;
let frames = 0;

async function awaitFrames(count: number): Promise<void> {
  const signal = AbortSignal.timeout(5000);
  for (let seen = frames; seen < count; seen = frames) await once(feed, 'data', { signal });
}

const api = {
  async open(pageUrl: string): Promise<void> {
    const url = new URL(pageUrl);
    url.pathname = '/frames';
    [feed] = (await once(get(url), 'response')) as [IncomingMessage];
    assert.equal(feed.statusCode, 200);
    feed.on('data', (chunk: Buffer) => (frames += chunk.toString().split('\n\n').length - 1));
    await awaitFrames(1);
  },

  /** Fails unless the page is still connected, and has been told of the calls. */
  async awaitNews(): Promise<void> {
    assert.ok(!feed.destroyed, 'The page was disconnected.');
    await awaitFrames(2);
  },
};

export type PageApi = typeof api;
serve(api);
