import { gunzipSync } from 'node:zlib';
// Its main entry would put a faster dispatcher under Node's `fetch` than the others have.
import Pool from 'undici/lib/dispatcher/pool.js';
import type { Setup } from '../contender.js';

export type Post = (body: string, onData: (chunk: Uint8Array) => void) => Promise<void>;

/** Posts by undici's `dispatch`, or by the injected `fetch`. */
export function createPost(
  { origin, own, injected: { fetch } }: Setup,
  path: string,
  headers: Record<string, string>,
): Post {
  if (fetch) {
    return async (body, onData) => {
      const reader = (await fetch(origin + path, { method: 'POST', headers, body })).body!.getReader();
      for (let read = await reader.read(); !read.done; read = await reader.read())
        onData(read.value as Uint8Array);
    };
  }
  const pool = own(new Pool(origin));
  return (body, onData) =>
    new Promise((resolve, reject) => {
      pool.dispatch(
        { method: 'POST', path, headers, body },
        {
          // undici requires both.
          onRequestStart: () => {},
          onResponseStart: () => {},
          onResponseData: (_, chunk) => onData(chunk),
          onResponseEnd: () => resolve(),
          onResponseError: (_, error) => reject(error),
        },
      );
    });
}

export async function postForJson<Reply>(post: Post, body: object, gzip = false): Promise<Reply> {
  const chunks: Uint8Array[] = [];
  await post(JSON.stringify(body), (chunk) => chunks.push(chunk));
  const bytes = Buffer.concat(chunks);
  return JSON.parse((gzip ? gunzipSync(bytes) : bytes).toString()) as Reply;
}
