import type { AiErrorCode } from '../runtime/errors.js';

/** A reply that breaks its protocol or a limit. The message is ours, and quotes nothing of the reply. */
export class BadReply extends Error {
  readonly code: AiErrorCode;

  constructor(code: AiErrorCode, message: string) {
    super(message);
    this.code = code;
  }
}

/** It drops a byte order mark. */
export const strictUtf8 = new TextDecoder('utf-8', { fatal: true });

export function decodeUtf8(bytes: Uint8Array, decoder = strictUtf8): string {
  try {
    return decoder.decode(bytes);
  } catch {
    throw new BadReply('malformed_reply', 'sent bytes that are not UTF-8');
  }
}

export const joinChunks = (chunks: readonly Uint8Array[]): Uint8Array =>
  chunks.length === 1 ? chunks[0]! : Buffer.concat(chunks);
