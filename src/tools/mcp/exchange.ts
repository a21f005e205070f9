import { BadReply } from '../../transport/body.js';
import type { Transport } from '../../transport/transport.js';
import { causeCode, LINGER_MS, type HttpRequest } from '../../transport/wire.js';
import { malformed, type BodyReader, type Reply } from './reply.js';
import { onAbort } from './stop.js';

/** How an exchange ended. What it heard is in its `Reply`. */
export interface ExchangeEnd {
  /** Whether any of the request may have left this process. */
  readonly sent: boolean;
  /** Set if the reply broke the protocol or a limit. */
  readonly fault?: BadReply | undefined;
  /** The system's name for a network failure. */
  readonly causeCode?: string | undefined;
}

/** Sends one HTTP request, once. It never rejects, and resolves when the native work has ended. */
export function exchange(
  transport: Transport,
  request: HttpRequest,
  reply: Reply,
  signal: AbortSignal,
): Promise<ExchangeEnd> {
  if (signal.aborted) return Promise.resolve({ sent: false });
  return new Promise((resolve) => {
    const wire = transport.wire();
    const unlink = onAbort(signal, () => wire.abort());
    let reader: BodyReader | undefined;
    let fault: BadReply | undefined;
    let linger: NodeJS.Timeout | undefined;

    function attempt(step: () => unknown): void {
      if (fault || linger) return;
      try {
        step();
      } catch (thrown) {
        fault = thrown instanceof BadReply ? thrown : malformed('a reply that cannot be read');
        wire.abort();
      }
    }

    function end(cause?: unknown): void {
      unlink();
      clearTimeout(linger);
      resolve({ sent: wire.sent, fault, causeCode: causeCode(cause) });
    }

    wire.start(request, {
      onHead: (status, headers) => attempt(() => (reader = reply.open(status, headers))),
      onBytes: (bytes) =>
        attempt(() => {
          reader?.push(bytes);
          if (reply.response) linger = setTimeout(() => wire.abort(), LINGER_MS);
        }),
      onEnd() {
        attempt(() => reader?.end());
        end();
      },
      onError: end,
    });
  });
}
