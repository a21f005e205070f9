import { Invalid, string, within, type Check, type Checked } from '../../runtime/check.js';
import { AiError, withThrown } from '../../runtime/errors.js';
import { JSON_LIMITS, type JsonLimits } from '../../runtime/json.js';
import { headerName, headersNamed } from '../../transport/headers.js';
import { createTransport, type Transport } from '../../transport/transport.js';
import type { REQUIRED_OPTIONS, SERVER_OPTIONS } from './options.js';
import { throwIfStopped } from './stop.js';

export interface ReplyLimits extends JsonLimits {
  readonly maxResponseBytes: number;
  readonly maxFrames: number;
}

export type HeaderMap = Readonly<Record<string, string>>;

/** One server, as checked options describe it. */
export interface Server {
  readonly transport: Transport;
  readonly path: string;
  readonly limits: ReplyLimits;
  readonly protocolVersion: string | undefined;
  readonly handshakeTimeoutMs: number;
  /** Asks both of the host's callbacks, and gives the credentials' headers. */
  admit(context: unknown, signal: AbortSignal): Promise<HeaderMap>;
}

/** The names that a provider keeps for its `apiKey` are the very ones wanted here. */
const CREDENTIAL = /^(authorization|(x-(goog-)?)?api-key)$/;
const PROTOCOL = /^(mcp-.*|accept|last-event-id)$/;

const credentialName: Check<string> = (value) => {
  const name = string(value).toLowerCase();
  if (PROTOCOL.test(name)) throw new Invalid('is set by the MCP client');
  return CREDENTIAL.test(name) ? name : headerName(name);
};

const credentialHeaders: Check<HeaderMap> = (value) =>
  headersNamed(credentialName)(typeof value === 'string' ? { authorization: value } : value);

async function ask<T>(name: string, question: () => unknown, check: Check<T>): Promise<T> {
  try {
    return check(await question());
  } catch (thrown) {
    const problem = thrown instanceof Invalid ? `gave something that ${thrown.message}` : 'threw';
    throw withThrown(new AiError('callback_failed', `The MCP client's ${name} callback ${problem}.`), thrown);
  }
}

export function serverOf(
  options: Checked<typeof REQUIRED_OPTIONS> & Partial<Checked<typeof SERVER_OPTIONS>>,
  toolName?: string,
): Server {
  const { endpoint, approveDestination, credentials, protocolVersion, handshakeTimeoutMs = 15_000 } = options;
  const { maxResponseBytes = 4 * 2 ** 20, maxFrames = 10_000 } = options;
  const { maxJsonDepth = JSON_LIMITS.maxJsonDepth, maxJsonNodes = JSON_LIMITS.maxJsonNodes } = options;
  const { origin, href, pathname } = endpoint;
  if (options.allowedOrigin !== origin)
    throw within(
      'allowedOrigin',
      new Invalid("must be the endpoint's origin, such as 'https://example.com'"),
    );
  const destination = Object.freeze({ endpoint: href, origin, ...(toolName && { toolName }) });

  return {
    transport: createTransport(origin, options),
    path: pathname,
    limits: { maxResponseBytes, maxFrames, maxJsonDepth, maxJsonNodes },
    protocolVersion,
    handshakeTimeoutMs,
    async admit(context, signal) {
      throwIfStopped(signal);
      if (
        !(await ask(
          'approveDestination',
          () => approveDestination(context, destination),
          (answer) => answer === true,
        ))
      )
        throw new AiError('unauthorized', 'The MCP server is not an approved destination.');
      throwIfStopped(signal);
      return ask('credentials', () => credentials(context, destination), credentialHeaders);
    },
  };
}
