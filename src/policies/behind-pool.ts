import type { ProviderCore } from '../calls/dispatch.js';
import type { Pool } from '../runtime/pool.js';

/**
 * Puts a pool in front of a provider. The pool joins the scope, and each request takes its own slot in it,
 * so no slot is held during a backoff, and the order in which policies are stacked does not matter.
 */
export function behindPool(inner: ProviderCore, pool: Pool): ProviderCore {
  return {
    ...inner,
    status() {
      const { active, queued } = inner.status();
      // The inner provider may have other callers, who do not hold a slot here.
      const running = Math.min(pool.active, active);
      return { active: running, queued: pool.queued + Math.min(pool.active - running, queued) };
    },
    dispatch: (request, scope, sink) =>
      inner.dispatch(request, { ...scope, pools: [...scope.pools, pool] }, sink),
  };
}
