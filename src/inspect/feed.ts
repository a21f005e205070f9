import type { ServerResponse } from 'node:http';
import { composeFrame } from './compose-frame.js';
import type { Query } from './frame.js';
import type { Recorder } from './recorder.js';

const FRAME_MS = 250;

/** Sends one page a frame now, and another at each tick after a change, until it leaves. */
export function feed(recorder: Recorder, query: Query, response: ServerResponse): void {
  let sentRevision: number | undefined;
  const send = (): void => {
    // A page that lags misses frames, so nothing piles up here on its behalf.
    if (sentRevision === recorder.revision || response.writableNeedDrain) return;
    sentRevision = recorder.revision;
    response.write(`data: ${JSON.stringify(composeFrame(recorder, query))}\n\n`);
  };
  const timer = setInterval(send, FRAME_MS).unref();
  response.on('close', () => clearInterval(timer));
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  send();
}
