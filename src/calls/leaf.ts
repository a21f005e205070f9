import { pricing, type Pricing } from '../budget/pricing.js';
import {
  capabilities,
  inputKinds,
  supports,
  TEXT_KINDS,
  type Capabilities,
  type InputKind,
} from '../model/capabilities.js';
import { INPUT_LIMITS } from '../model/read-messages.js';
import type { ModelRequest } from '../model/request.js';
import { duration, integer, type Checked } from '../runtime/check.js';
import type { Endpoint } from '../runtime/details.js';
import { toAiError } from '../runtime/errors.js';
import { Owner } from '../runtime/owner.js';
import { Pool } from '../runtime/pool.js';
import { stopError } from '../runtime/task.js';
import type { ProviderCore } from './dispatch.js';
import { implicitRegistry, registryOwner, type Registry } from './registry.js';
import { RequestTask, type Leaf } from './request-task.js';
import type { Transmission } from './transmission.js';

/** The options that every provider takes. docs/limits.md has the defaults. */
export interface ProviderOptions {
  /** The registry that supervises this provider's calls. Without one, the provider makes its own. */
  readonly registry?: Registry | undefined;
  readonly maxConcurrent?: number | undefined;
  readonly maxQueued?: number | undefined;
  /** The deadline of a call, queueing included. */
  readonly timeoutMs?: number | undefined;
  /** The longest silence inside a stream. */
  readonly idleTimeoutMs?: number | undefined;
  /** What this provider's tokens cost, for a ledger. */
  readonly pricing?: Pricing | undefined;
  readonly capabilities?: Capabilities | undefined;
  /** Narrows the kinds of content that callers may send. */
  readonly allowedInputs?: readonly InputKind[] | undefined;
  readonly maxMessages?: number | undefined;
  readonly maxParts?: number | undefined;
  readonly maxMediaBytes?: number | undefined;
}

export const PROVIDER_OPTIONS = {
  registry: registryOwner,
  maxConcurrent: integer(1),
  maxQueued: integer(0),
  timeoutMs: duration(),
  idleTimeoutMs: duration(),
  pricing,
  capabilities,
  allowedInputs: inputKinds,
  maxMessages: integer(1),
  maxParts: integer(1),
  maxMediaBytes: integer(1),
};

export const DEFAULT_MAX_QUEUED = 1024;

type CheckedOptions = Partial<Checked<typeof PROVIDER_OPTIONS>>;

interface LeafDefinition {
  readonly name: string;
  readonly capabilities: Capabilities;
  /** Readies a request without sending it. It refuses one by throwing an `AiError`. */
  readonly prepare: (request: ModelRequest) => Transmission;
  readonly dispose?: (() => Promise<unknown>) | undefined;
  readonly endpoint?: Endpoint;
}

/** Puts a transport under the actors. */
export function createLeaf(definition: LeafDefinition, options: CheckedOptions): ProviderCore {
  const { name, prepare, dispose, endpoint } = definition;
  const {
    registry = implicitRegistry(),
    maxConcurrent = 64,
    maxQueued = DEFAULT_MAX_QUEUED,
    timeoutMs = 600_000,
    idleTimeoutMs = 300_000,
    maxMessages = INPUT_LIMITS.maxMessages,
    maxParts = INPUT_LIMITS.maxParts,
    maxMediaBytes = INPUT_LIMITS.maxMediaBytes,
    allowedInputs,
  } = options;
  const declared = definition.capabilities;
  const inputs = allowedInputs?.filter((kind) => supports(declared, kind)) ?? declared.inputs ?? TEXT_KINDS;
  const owner = new Owner({ name, parent: registry, dispose });
  const pool = new Pool(registry, 'provider', name, maxConcurrent, maxQueued);
  const leaf: Leaf = { name, owner, pool, timeoutMs, idleTimeoutMs, endpoint, pricing: options.pricing };

  return {
    name,
    capabilities: Object.freeze({ ...declared, inputs: Object.freeze([...inputs]) }),
    limits: { maxMessages, maxParts, maxMediaBytes },
    owner,
    timeoutMs,
    maxConcurrent,
    status: () => pool.status(),
    dispatch(request, scope, sink) {
      if (!owner.admits(scope.root.callNumber)) return sink.fail(stopError('closed'));
      let transmission: Transmission;
      try {
        transmission = prepare(request);
      } catch (thrown) {
        return sink.fail(toAiError(thrown));
      }
      if (dispose) owner.enlist();
      new RequestTask(leaf, request, transmission, scope, sink).start();
    },
  };
}
