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

/** Whether zlib gives this code to bytes that are not in their encoding, as opposed to bytes that stop short. */
export const isCorruption = (code: string | undefined): boolean =>
  code !== undefined && /^(Z_DATA_ERROR|Z_NEED_DICT|ERR__ERROR_FORMAT_\w+)$/.test(code);
