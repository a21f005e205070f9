import {
  callback,
  duration,
  integer,
  Invalid,
  matching,
  oneOf,
  record,
  string,
  within,
  type Check,
  type Checked,
} from '../../runtime/check.js';
import { AiError, withThrown } from '../../runtime/errors.js';
import { JSON_LIMITS, type JsonLimits } from '../../runtime/json.js';
import { endpointUrl } from '../../transport/endpoint.js';
import { headerName, headerValue } from '../../transport/headers.js';
import {
  createTransport,
  TRANSPORT_OPTIONS,
  type Transport,
  type TransportOptions,
} from '../../transport/transport.js';
import { throwIfStopped } from './stop.js';

/** The revision that has no handshake, and the newest one that has. */
export const STATELESS = '2026-07-28';
export const STATEFUL = '2025-11-25';

/** Where a request is about to go. */
export interface McpDestination {
  readonly endpoint: string;
  readonly origin: string;
  /** Absent for a listing. */
  readonly toolName?: string;
}

/** The value of `Authorization`, or headers by name. `{}` sends none. */
export type McpCredentials = string | Readonly<Record<string, string>>;

/** How to reach one MCP server. docs/mcp.md has the defaults. */
export interface McpServerOptions<Context> extends TransportOptions {
  /** HTTPS, or HTTP on a loopback address. */
  readonly endpoint: string | URL;
  /** Must be the endpoint's origin, exactly. */
  readonly allowedOrigin: string;
  /** Asked before each call. Only `true` allows it. */
  readonly approveDestination: (
    context: Context,
    destination: McpDestination,
  ) => boolean | PromiseLike<boolean>;
  /** Asked before each call, once the destination is approved. */
  readonly credentials: (
    context: Context,
    destination: McpDestination,
  ) => McpCredentials | PromiseLike<McpCredentials>;
  /** Skips detection. Under `2025-11-25` the server may still negotiate an earlier revision. */
  readonly protocolVersion?: typeof STATELESS | typeof STATEFUL | undefined;
  readonly handshakeTimeoutMs?: number | undefined;
  /** The bytes of one reply after decompression, over all its resumptions. */
  readonly maxResponseBytes?: number | undefined;
  readonly maxFrames?: number | undefined;
  readonly maxJsonDepth?: number | undefined;
  readonly maxJsonNodes?: number | undefined;
}

type Callback = (context: unknown, destination: McpDestination) => unknown;

export const REQUIRED_OPTIONS = {
  endpoint: endpointUrl,
  allowedOrigin: string,
  approveDestination: callback<Callback>(),
  credentials: callback<Callback>(),
};

export const SERVER_OPTIONS = {
  ...TRANSPORT_OPTIONS,
  protocolVersion: oneOf(STATELESS, STATEFUL),
  handshakeTimeoutMs: duration(),
  maxResponseBytes: integer(1),
  maxFrames: integer(1),
  maxJsonDepth: integer(1, 1000),
  maxJsonNodes: integer(1),
};

/** A tool's name on its server. */
export const remoteName = matching(/^[^\p{Cc}\p{Cs}]{1,128}$/u, 'a string of 1 to 128 printable characters');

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

const credentialHeaders: Check<HeaderMap> = (value) => {
  const given = typeof value === 'string' ? { authorization: value } : record(value);
  const entries = given instanceof Headers ? [...given] : Object.entries(given);
  return Object.fromEntries(entries.map(([name, text]) => [credentialName(name), headerValue(text)]));
};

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
