import type { Message } from '../model/messages.js';
import type { Principal } from '../runtime/principal.js';
import type { Ledger, Usage } from '../runtime/spending.js';

/** What an agent's callbacks are told of their run. */
export interface RunContext<Deps = unknown> {
  readonly runId: string;
  /** The number of the model's turn, from 1. */
  readonly step: number;
  /** Who started the run. An agent with no tools and no store may have nobody. */
  readonly principal: Principal | undefined;
  readonly deps: Deps;
  /** The conversation before the reply that is being judged. */
  readonly history: Message[];
  readonly usage: Usage;
  readonly ledger: Ledger;
  /** Aborted when the run stops waiting for this callback. */
  readonly signal: AbortSignal;
}

/** What validators and output functions are told. */
export interface OutputContext<Deps = unknown> extends RunContext<Deps> {
  /** The choice that the model made. */
  readonly outputName: string;
  /** True for a streamed snapshot, in which any field may still be missing. Output functions never see one. */
  readonly partial: boolean;
}
