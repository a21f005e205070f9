import { callback, duration, integer, matching, oneOf, string } from '../../runtime/check.js';
import { MAX_JSON_DEPTH } from '../../runtime/json.js';
import { endpointUrl } from '../../transport/endpoint.js';
import { TRANSPORT_OPTIONS, type TransportOptions } from '../../transport/transport.js';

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

/** How to reach one MCP server. docs/limits.md has the defaults. */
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
  maxJsonDepth: integer(1, MAX_JSON_DEPTH),
  maxJsonNodes: integer(1),
};

/** A tool's name on its server. */
export const remoteName = matching(/^[^\p{Cc}\p{Cs}]{1,128}$/u, 'a string of 1 to 128 printable characters');
