import type { ChatOptions, HttpProviderOptions, Provider } from 'sluice-ai';
import type { Protocol } from 'sluice-ai/testing';
import type { Caller } from './cases.js';

/** One protocol: our provider for it, and the same cases written for its official SDK. */
export interface Vendor {
  readonly protocol: Protocol;
  /** The name in `request-types.ts` of the type that a body must satisfy. */
  readonly requestType: string;
  /** The options of the text case: all of sampling and stop sequences that the protocol has. */
  readonly tuning: ChatOptions;
  provider(options: HttpProviderOptions & { baseUrl: string }): Provider;
  sdk(baseUrl: string, stream: boolean): Caller;
}
