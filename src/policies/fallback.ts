import type { ProviderCore } from '../calls/dispatch.js';
import { createProvider, providerCore, type Provider } from '../calls/provider.js';
import { commonRegistry } from '../calls/registry.js';
import { sharedCapabilities } from '../model/capabilities.js';
import { list, read } from '../runtime/check.js';
import { Owner } from '../runtime/owner.js';
import { CallTask, type CallPolicy } from './call-task.js';

function membersOf(providers: unknown): { members: ProviderCore[]; registry: Owner } {
  const members = list(providerCore, 1)(providers);
  return { members, registry: commonRegistry(members.map((member) => member.owner.registry)) };
}

/**
 * Hands a call to the next provider when one fails before any output. Each has its own deadline, and the
 * result can do what all of them can. Closing it closes them.
 */
export function withFallback(providers: readonly Provider[]): Provider {
  const { members, registry } = read(membersOf, providers, 'withFallback: providers', 'invalid_options');
  const sum = (count: (member: ProviderCore) => number): number =>
    members.reduce((all, each) => all + count(each), 0);
  const least = (limit: keyof ProviderCore['limits']): number =>
    Math.min(...members.map((each) => each.limits[limit]));

  const name = members.map((member) => member.name).join(' or ');
  const timeoutMs = sum((member) => member.timeoutMs);
  const owner = new Owner({
    name,
    parent: registry,
    dispose: (options) => Promise.all(members.map((member) => member.owner.close(options))),
  });
  const policy: CallPolicy = {
    strategy: 'fallback',
    owner,
    maxAttempts: members.length,
    maxWaitMs: 0,
    timeoutMs,
    attemptTimeoutMs: Infinity,
    providerFor: (attempt) => members[attempt - 1]!,
    isRecoverable: () => true,
    delayMs: () => 0,
  };

  return createProvider({
    name,
    capabilities: sharedCapabilities(members.map((member) => member.capabilities)),
    limits: {
      maxMessages: least('maxMessages'),
      maxParts: least('maxParts'),
      maxMediaBytes: least('maxMediaBytes'),
    },
    owner,
    timeoutMs,
    maxConcurrent: sum((member) => member.maxConcurrent),
    status: () => ({
      active: sum((each) => each.status().active),
      queued: sum((each) => each.status().queued),
    }),
    dispatch: (request, scope, sink) => CallTask.start(policy, request, scope, sink),
  });
}
