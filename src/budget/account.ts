/** What one dispatch counts for. The cost is absent where there is no pricing. */
export interface Charge {
  readonly tokens: number;
  readonly costMicros: number | undefined;
}

/** Room that an account holds for one dispatch. */
export interface Hold {
  /** Called once: with what was spent, `unknown` to keep the hold counted, or `released` to give it back. */
  settle(outcome: Charge | 'unknown' | 'released'): Promise<void>;
}

/** A budget that outlasts a call and is shared between replicas. `store.account` makes one. */
export interface Account {
  /**
   * Rejects with `budget_exceeded` if the charge does not fit. A hold that is not settled within `timeoutMs`
   * belongs to a dead replica, and counts as unknown.
   */
  reserve(
    charge: Charge & { readonly currency: string | undefined; readonly timeoutMs: number },
  ): Promise<Hold>;
}
