import { createLeaf } from '../../calls/leaf.js';
import { createProvider, type Provider } from '../../calls/provider.js';
import { narrowed } from '../../model/capabilities.js';
import type { ModelRequest } from '../../model/request.js';
import {
  field,
  Invalid,
  readOptions,
  shape,
  within,
  type Checked,
  type Checks,
} from '../../runtime/check.js';
import { JSON_LIMITS } from '../../runtime/json.js';
import { isLoopback, refuseBrowser } from '../../transport/endpoint.js';
import { createTransport } from '../../transport/transport.js';
import type { Codec } from './codec.js';
import { Exchange, type ExchangeSettings, type ReplyBound } from './exchange.js';
import { Failures } from './failures.js';
import { HTTP_OPTIONS, REQUIRED_HTTP_OPTIONS, UNSET_KEY } from './options.js';
import { encodeBody, unreserved } from './request-body.js';

const MIB = 2 ** 20;

type Options = Checked<typeof REQUIRED_HTTP_OPTIONS> &
  Partial<Checked<typeof HTTP_OPTIONS>> & { baseUrl: URL };

/** What sets one built-in provider apart. */
interface Vendor<Required extends Checks, Optional extends Checks> {
  /** The name of its public function, for error messages. */
  readonly factory: string;
  /** Without one, `baseUrl` is required. */
  readonly defaultBaseUrl?: string;
  readonly required: Required;
  readonly optional: Optional;
  codec(options: Options & Checked<Required> & Partial<Checked<Optional>>): Codec;
}

function assemble(codec: Codec, options: Options): Provider {
  const { model, baseUrl, providerOptions, onProviderError, errorBodyBytes = 0 } = options;
  const {
    maxRequestBytes = 32 * MIB,
    maxResponseBytes = 16 * MIB,
    maxStreamBytes = 64 * MIB,
    maxFrameBytes = 4 * MIB,
  } = options;
  const { maxJsonDepth = JSON_LIMITS.maxJsonDepth, maxJsonNodes = JSON_LIMITS.maxJsonNodes } = options;
  const apiKey = options.apiKey ?? undefined;
  const name = `${codec.protocol}/${model}`;

  const defaults = providerOptions && field('providerOptions', () => unreserved(providerOptions, codec));
  const capabilities = field('capabilities', () => narrowed(codec.capabilities, options.capabilities));
  const transport = createTransport(baseUrl.origin, options);
  // A gateway's token in `headers` is a secret too, and may be quoted without its 'Bearer'. Very short values
  // would match ordinary words.
  const headerWords = Object.values(options.headers ?? {}).flatMap((value) => value.split(/\s+/));
  const secrets = [apiKey ?? '', ...headerWords].filter((text, at) => text.length >= (at === 0 ? 4 : 16));
  const failures = new Failures(name, baseUrl.host, model, secrets);
  const settings: ExchangeSettings = {
    codec,
    failures,
    maxFrameBytes,
    maxJsonDepth,
    maxJsonNodes,
    errorBodyBytes,
    onProviderError,
  };

  const basePath = baseUrl.pathname.replace(/\/+$/, '');
  const excess = basePath.endsWith(codec.path(false)) ? codec.path(false) : codec.endpointIn?.(basePath);
  if (excess) throw within('baseUrl', new Invalid(`is the root of the API. Leave out '${excess}'`));
  const route = (stream: boolean, accept: string, bound: ReplyBound) => ({
    path: basePath + codec.path(stream),
    headers: {
      'user-agent': 'sluice-ai',
      accept,
      ...options.headers,
      'content-type': 'application/json',
      ...codec.headers(apiKey),
    },
    bound,
  });
  const buffered = route(false, 'application/json', {
    maxBytes: maxResponseBytes,
    option: 'maxResponseBytes',
  });
  const streamed = route(true, 'text/event-stream', { maxBytes: maxStreamBytes, option: 'maxStreamBytes' });

  function prepare(request: ModelRequest): Exchange {
    const { stream, requestId, idempotency, maxResponseBytes: maxBytes = Infinity } = request;
    const { path, headers: fixed, bound: widest } = stream ? streamed : buffered;
    let headers: Record<string, string> = fixed;
    if (requestId) headers = { ...headers, 'x-client-request-id': requestId };
    if (idempotency) headers = { ...headers, [idempotency.header]: idempotency.key };
    const body = encodeBody(codec, request, defaults, maxRequestBytes);
    const bound = maxBytes < widest.maxBytes ? { maxBytes, option: "the call's maxResponseBytes" } : widest;
    return new Exchange(settings, transport.wire(), { method: 'POST', path, headers, body }, stream, bound);
  }

  const port = Number(baseUrl.port) || (baseUrl.protocol === 'https:' ? 443 : 80);
  const endpoint = { protocol: codec.protocol, model, hostname: baseUrl.hostname, port };
  // A registry keeps `dispose`, so it is no closure of this scope, and holds nothing of the host's: either could
  // lead back to the provider.
  const dispose = options.fetch || options.dispatcher ? undefined : transport.close.bind(transport);
  return createProvider(createLeaf({ name, capabilities, prepare, endpoint, dispose }, options));
}

/** Makes a provider of a codec and the shared transport. */
export function createHttpProvider<Required extends Checks, Optional extends Checks>(
  vendor: Vendor<Required, Optional>,
  given: unknown,
): Provider {
  refuseBrowser(vendor.factory);
  const check = shape(
    { ...REQUIRED_HTTP_OPTIONS, ...vendor.required },
    { ...HTTP_OPTIONS, ...vendor.optional },
  );
  const make = (value: unknown): Provider => {
    const options = check(value) as Parameters<typeof vendor.codec>[0];
    // An unset variable must not quietly send a key to the vendor in place of the host's own gateway.
    if (!options.baseUrl && (!vendor.defaultBaseUrl || 'baseUrl' in (value as object))) {
      throw within('baseUrl', new Invalid('is not set. It is the root of the API, version included'));
    }
    options.baseUrl ??= new URL(vendor.defaultBaseUrl!);
    if (options.apiKey === undefined && ('apiKey' in (value as object) || !isLoopback(options.baseUrl))) {
      throw within('apiKey', new Invalid(UNSET_KEY));
    }
    return assemble(vendor.codec(options), options);
  };
  return readOptions(make, given, vendor.factory);
}
