import { createLeaf, PROVIDER_OPTIONS, type ProviderOptions } from '../calls/leaf.js';
import { providerName } from '../calls/provider-names.js';
import { createProvider, type Provider } from '../calls/provider.js';
import { callback, integer, readOptions, shape } from '../runtime/check.js';
import { HostTransmission, type Send } from './host-transmission.js';
import type { ProviderErrorObserver } from './report.js';

/** A host's own transport, and the options that every provider takes. */
export interface ProviderDefinition extends ProviderOptions {
  readonly name: string;
  readonly send: Send;
  /** Gets what `send` throws, which is kept out of the caller's error. */
  readonly onProviderError?: ProviderErrorObserver | undefined;
  /** The bound on a reply's text, thinking and arguments together. */
  readonly maxResponseBytes?: number | undefined;
}

const definitionShape = shape(
  { name: providerName, send: callback<Send>() },
  { ...PROVIDER_OPTIONS, onProviderError: callback<ProviderErrorObserver>(), maxResponseBytes: integer(1) },
);

/** Makes a provider of a host's own transport, under the same actors, limits and policies as the built-in ones. */
export function defineProvider(definition: ProviderDefinition): Provider {
  const options = readOptions(definitionShape, definition, 'defineProvider');
  const { name, send, onProviderError, capabilities = {}, maxResponseBytes = 16 * 2 ** 20 } = options;
  const host = { name, send, onProviderError, maxResponseBytes };
  return createProvider(
    createLeaf({ name, capabilities, prepare: (request) => new HostTransmission(host, request) }, options),
  );
}
