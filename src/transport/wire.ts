import type { Headers } from './headers.js';

/** One HTTP request to a transport's origin. */
export interface HttpRequest {
  readonly method: 'GET' | 'POST' | 'DELETE';
  readonly path: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly body: string | Buffer | null;
}

/** Hears one reply, with its body decompressed. The last call is one `onEnd` or `onError`. None may throw. */
export interface ReplyListener {
  onHead(status: number, headers: Headers): void;
  onBytes(bytes: Uint8Array): void;
  onEnd(): void;
  onError(cause: unknown): void;
}

/** One exchange. It never follows a redirect or sends twice, though a host's transport may resend what was turned away. */
export interface Wire {
  /** Whether any of the request may have left this process. */
  readonly sent: boolean;
  start(request: HttpRequest, listener: ReplyListener): void;
  /** The listener still hears the end, when the native work has stopped. */
  abort(): void;
  pause(): void;
  resume(): void;
}

/** How long a body may go on after its stream's last event. Waiting for its end lets the socket be reused. */
export const LINGER_MS = 100;

const ERROR_CODE = /^[A-Z][A-Z0-9_]{1,63}$/;

/** The system's name for a network failure. Its message is left out, since a proxy's can quote the request. */
export function causeCode(cause: unknown, depth = 0): string | undefined {
  const { code, cause: inner } = (cause ?? {}) as { code?: unknown; cause?: unknown };
  if (typeof code === 'string' && ERROR_CODE.test(code)) return code;
  return inner && depth < 4 ? causeCode(inner, depth + 1) : undefined;
}
