import type { Transform } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';

const INFLATERS = new Map<string, () => Transform>([
  ['gzip', createUnzip],
  ['x-gzip', createUnzip],
  ['deflate', createUnzip],
  ['br', createBrotliDecompress],
]);

/** The stream that undoes a `Content-Encoding`. One that we do not know is left to fail as a malformed reply. */
export const inflaterFor = (encoding: string | undefined): Transform | undefined =>
  encoding === undefined ? undefined : INFLATERS.get(encoding.trim().toLowerCase())?.();
