import type { Capabilities } from '../../model/capabilities.js';
import type { Protocol } from '../../model/messages.js';
import type { ReplyBuilder } from '../../model/reply-builder.js';
import type { ModelRequest } from '../../model/request.js';
import type { JsonObject } from '../../runtime/json.js';

/**
 * Reads one reply into a builder. It throws `VendorFailure` for a reply that the vendor marks as failed, and
 * `malformed(…)` for one that breaks the protocol. A top-level `error` never reaches it.
 */
export interface Decoder {
  /** A buffered reply. */
  whole(body: JsonObject): void;
  /** One event of a stream. */
  frame(data: JsonObject): void;
  /** What `frame` would read of the commonest kinds of event, without parsing it. See plain-frames.ts. */
  readonly plainFrame?: (frame: string) => JsonObject | undefined;
  /** The reply is over, and its result is about to be built. */
  end?(): void;
}

/** Stands in for media's base64 in a body, and spares those megabytes the trip through `JSON.stringify`. */
export type Inline = (base64: string) => string;

/** One wire protocol, as pure functions. The transport is shared. */
export interface Codec {
  readonly protocol: Protocol;
  readonly capabilities: Capabilities;
  /** Fields that `providerOptions` may not set, with dots for nested ones. */
  readonly reservedFields: readonly string[];
  /** The headers that carry the key, and any others that the protocol demands. */
  headers(apiKey: string | undefined): Record<string, string>;
  /** What follows the base URL. */
  path(stream: boolean): string;
  /** The start of `path` with which a base URL ends by mistake, for a protocol where that may be less than all of it. */
  endpointIn?(basePath: string): string | undefined;
  /**
   * The body. A field that is `undefined` is left out, and a schema may be a stand-in, to pass on as it
   * is. It refuses a request by throwing an `AiError`.
   */
  encode(request: ModelRequest, inline: Inline): object;
  decoder(reply: ReplyBuilder): Decoder;
}
