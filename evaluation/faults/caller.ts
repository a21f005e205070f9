import { withConcurrencyLimit } from 'sluice-ai';
import { BUDGET, SLOT_LEASE_MS, SLOTS, TENANT, TOKENS_PER_CALL, type Command } from './protocol.js';
import type { Host } from './replica.js';

/** A replica that makes plain calls, all at once, under a tenant's budget or a vendor's slots. */
export function caller({ store, provider, unprotected, tell, codeOf }: Host): (command: Command) => void {
  const shared = unprotected ? undefined : store.slots('vendor', { leaseMs: SLOT_LEASE_MS });
  const limited = withConcurrencyLimit(provider, { maxConcurrent: SLOTS, shared });
  const sizes = {
    estimator: { id: 'ten', estimate: () => 10 },
    maxOutputTokensPerAttempt: TOKENS_PER_CALL - 10,
  };
  const account = unprotected ? undefined : store.account(TENANT, BUDGET);
  const calls = {
    budget: (prompt: string) => provider.chat(prompt, { budget: { ...sizes, account } }),
    slots: (prompt: string) => limited.chat(prompt),
  };

  return (command) => {
    if (command.type !== 'call') return;
    const { under, count, prompt } = command;
    const outcomes = Array.from({ length: count }, () => calls[under](prompt).then(() => 'ok', codeOf));
    void Promise.all(outcomes).then((all) => tell({ type: 'called', outcomes: all }));
  };
}
