import type { AiErrorCode } from '../runtime/errors.js';

/** A reply that breaks its protocol or a limit. The message is ours, and quotes nothing of the reply. */
export class BadReply extends Error {
  readonly code: AiErrorCode;

  constructor(code: AiErrorCode, message: string) {
    super(message);
    this.code = code;
  }
}

/** A decoder for `decodeUtf8`. It drops a byte order mark. */
export const strictUtf8 = (): InstanceType<typeof TextDecoder> => new TextDecoder('utf-8', { fatal: true });

const wholeBodies = strictUtf8();
export const MORE_TO_COME = { stream: true };

export function decodeUtf8(bytes: Uint8Array, decoder = wholeBodies, options?: typeof MORE_TO_COME): string {
  try {
    return decoder.decode(bytes, options);
  } catch {
    throw new BadReply('malformed_reply', 'sent bytes that are not UTF-8');
  }
}

export const joinChunks = (chunks: readonly Uint8Array[]): Uint8Array =>
  chunks.length === 1 ? chunks[0]! : Buffer.concat(chunks);
