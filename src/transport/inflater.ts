import type { Transform } from 'node:stream';
import { constants, createBrotliDecompress, createUnzip } from 'node:zlib';

// As in `fetch`, a body that stops short gives what it has, and its reader says whether that is enough.
const unzip = (): Transform => createUnzip({ finishFlush: constants.Z_SYNC_FLUSH });

const INFLATERS = new Map<string, () => Transform>([
  ['gzip', unzip],
  ['x-gzip', unzip],
  ['deflate', unzip],
  ['br', () => createBrotliDecompress({ finishFlush: constants.BROTLI_OPERATION_FLUSH })],
]);

/** The stream that undoes a `Content-Encoding`. One that we do not know is left to fail as a malformed reply. */
export const inflaterFor = (encoding: string | undefined): Transform | undefined =>
  encoding === undefined ? undefined : INFLATERS.get(encoding.trim().toLowerCase())?.();

/** Whether zlib gives this code to bytes that are not in their encoding, as opposed to bytes that stop short. */
export const isCorruption = (code: string | undefined): boolean =>
  code !== undefined && /^(Z_DATA_ERROR|Z_NEED_DICT|ERR__ERROR_FORMAT_\w+)$/.test(code);
