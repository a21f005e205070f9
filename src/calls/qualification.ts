import { expecting, oneOf, shape } from '../runtime/check.js';
import { AiError } from '../runtime/errors.js';
import type { ProviderCore } from './dispatch.js';

/** The host's word that each `send` of a custom provider is one request with no side effect. */
export interface Qualification {
  readonly singleAttempt: true;
  readonly sideEffects: 'none';
}

export const qualification = shape({
  singleAttempt: expecting<true>('true', (value) => value === true),
  sideEffects: oneOf('none'),
});

/** A budget cannot bound attempts that it does not see. The host can vouch for a provider, but not overrule it. */
export function requireSingleAttempt({ name, capabilities }: ProviderCore, qualified?: Qualification): void {
  if (capabilities.singleAttempt ?? qualified) return;
  const advice =
    'If each send is one request with no side effect, declare capabilities: { singleAttempt: true } on the provider.';
  throw new AiError('unsupported', `${name} may make requests that a budget cannot see. ${advice}`);
}
