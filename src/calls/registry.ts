import type { ActorRefFrom, InspectionEvent, Observer } from 'xstate';
import type { registryMachine } from '../../machines/index.js';
import type { Capability } from '../model/capabilities.js';
import {
  clock,
  expecting,
  integer,
  Invalid,
  isRecord,
  lookUp,
  readOptions,
  shape,
  withMethods,
  type Check,
} from '../runtime/check.js';
import type { Clock } from '../runtime/clock.js';
import { PROBE, type Telemetry } from '../runtime/details.js';
import { Owner, type Closeable } from '../runtime/owner.js';
import type { PoolStatus } from '../runtime/pool.js';
import { ProviderNames, type Lease } from './provider-names.js';
import type { Provider } from './provider.js';

/** A function or an observer, as XState's own `inspect` option is. */
export type Inspect = ((event: InspectionEvent) => void) | Observer<InspectionEvent>;

/** The options of `createRegistry`. */
export interface RegistryOptions {
  /** Receives XState's inspection events for every actor under this registry. They hold no content. */
  readonly inspect?: Inspect | readonly Inspect[] | undefined;
  /** Spans and metrics for every actor under this registry: `openTelemetry()`, from `sluice-ai/otel`. */
  readonly telemetry?: Telemetry | undefined;
  /** Keeps every deadline and wait. Pass XState's `SimulatedClock` in tests. */
  readonly clock?: Clock | undefined;
  /** How many providers can be registered by name: 16 unless set, and at most 128. */
  readonly maxProviders?: number | undefined;
}

/** A registry's state, and the requests that hold or await a slot under it. */
export interface RegistryStatus extends PoolStatus {
  readonly state: 'open' | 'draining' | 'closed';
  /** Every pool that is in use, the limits wrapped around providers among them. */
  readonly pools: readonly (PoolStatus & { readonly name: string })[];
}

/** Supervises the work of everything that is made with it, and finds providers by name. */
export interface Registry extends Closeable {
  readonly actor: ActorRefFrom<typeof registryMachine>;
  /** Names a provider. The provider is borrowed: closing the registry forgets it, and does not close it. */
  register(name: string, provider: Provider): Lease;
  /** Throws unless the name is registered and its provider declares every capability that is required. */
  get(name: string, required?: readonly Capability[]): Provider;
  status(): RegistryStatus;
}

const owners = new WeakMap<object, Owner>();

export const registryOwner: Check<Owner> = lookUp(owners, 'a registry made by createRegistry');

const implicit = new WeakSet<Owner>();

/** The registry of an owner that was given none. */
export function implicitRegistry(): Owner {
  const registry = new Owner({ name: 'registry' });
  implicit.add(registry);
  return registry;
}

/** The registry under which these owners can work together, since a call's actors form one tree. */
export function commonRegistry(registries: readonly Owner[]): Owner {
  const explicit = new Set(registries.filter((registry) => !implicit.has(registry)));
  if (explicit.size > 1) throw new Invalid('were made with different registries. Give them all the same one');
  return [...explicit][0] ?? registries[0] ?? implicitRegistry();
}

const observer = withMethods<Required<Observer<InspectionEvent>>>(
  'a function, an observer, or an array of those',
  'next',
);

function inspector(value: unknown): (event: InspectionEvent) => unknown {
  if (typeof value === 'function') return value as (event: InspectionEvent) => unknown;
  const given = observer(value);
  return (event) => given.next(event);
}

const registryOptions = shape(
  {},
  {
    inspect: (value: unknown) => [value].flat().map(inspector),
    telemetry: expecting<Telemetry>(
      'the result of openTelemetry()',
      (value) => isRecord(value) && PROBE in value,
    ),
    clock,
    maxProviders: integer(1, 128),
  },
);

/** Makes a registry, to watch several owners through one inspector and drain them with one `close`. */
export function createRegistry(options?: RegistryOptions): Registry {
  const {
    inspect: inspectors,
    telemetry,
    maxProviders = 16,
    ...given
  } = readOptions(registryOptions, options, 'createRegistry');
  const names = new ProviderNames(maxProviders);
  const owner = new Owner({
    name: 'registry',
    inspectors,
    probe: telemetry?.[PROBE],
    clock: given.clock,
    graceMs: 20_000,
    dispose: async () => names.close(),
  });

  const registry: Registry = {
    get actor() {
      return owner.actor;
    },
    register: (name, provider) => names.register(name, provider),
    get: (name, required) => names.get(name, required),
    status() {
      const pools = [...owner.pools];
      return {
        state: owner.actor.getSnapshot().value,
        // A request holds a slot of every limit around it, but waits in one queue at a time.
        active: pools.reduce(
          (sum, pool) => sum + (pool.kind === 'provider' || pool.kind === 'tools' ? pool.active : 0),
          0,
        ),
        queued: pools.reduce((sum, pool) => sum + pool.queued, 0),
        pools: pools.map(({ name, active, queued }) => ({ name, active, queued })),
      };
    },
    ...owner.closeable(),
  };
  owners.set(registry, owner);
  return registry;
}
