import { capability, supports } from '../model/capabilities.js';
import { list, matching, read } from '../runtime/check.js';
import { AiError } from '../runtime/errors.js';
import { stopError } from '../runtime/task.js';
import { coreOf, type Provider } from './provider.js';

/** Undoes one registration. It does nothing once the name has been given to another. */
export interface Lease extends Disposable {
  dispose(): void;
}

/** A lease on an entry of a map. */
export function leaseOn<T>(entries: Map<string, T>, name: string, entry: T): Lease {
  const dispose = (): void => {
    if (entries.get(name) === entry) entries.delete(name);
  };
  return { dispose, [Symbol.dispose]: dispose };
}

export const providerName = matching(
  /^\w[\w.:/@-]{0,127}$/,
  "a name of 1 to 128 letters, digits or '_.:/@-'",
);

/** The providers that a registry has borrowed, by name. */
export class ProviderNames {
  readonly #entries = new Map<string, { readonly provider: Provider }>();
  readonly #capacity: number;
  #closed = false;

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  register(name: string, provider: Provider): Lease {
    read(providerName, name, 'register: name', 'invalid_options');
    coreOf(provider, 'register');
    if (this.#closed) throw stopError('closed');
    if (this.#entries.has(name)) {
      throw new AiError(
        'duplicate_name',
        `A provider is already registered as '${name}'. Dispose of its lease first.`,
      );
    }
    if (this.#entries.size >= this.#capacity) {
      throw new AiError(
        'registry_full',
        `The registry has its ${this.#capacity} providers. Raise maxProviders.`,
      );
    }
    const entry = { provider };
    this.#entries.set(name, entry);
    return leaseOn(this.#entries, name, entry);
  }

  get(name: string, required: unknown = []): Provider {
    read(providerName, name, 'get: name', 'unknown_provider');
    if (this.#closed) throw stopError('closed');
    const provider = this.#entries.get(name)?.provider;
    if (!provider) throw new AiError('unknown_provider', `No provider is registered as '${name}'.`);
    const wanted = read(list(capability), required, 'get: required', 'unsupported');
    const missing = wanted.filter((each) => !supports(provider.capabilities, each));
    if (missing.length > 0) {
      throw new AiError('unsupported', `The provider '${name}' does not declare: ${missing.join(', ')}.`);
    }
    return provider;
  }

  close(): void {
    this.#closed = true;
    this.#entries.clear();
  }
}
