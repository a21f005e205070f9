import { randomUUID } from 'node:crypto';
import type { Scope } from '../calls/dispatch.js';
import { callHost } from '../calls/host-call.js';
import { leaseOn, type Lease } from '../calls/provider-names.js';
import { read } from '../runtime/check.js';
import { AiError, withThrown, type AiErrorCode } from '../runtime/errors.js';
import { notify } from '../runtime/isolate.js';
import { principal, type Principal } from '../runtime/principal.js';
import type { StoreParts } from '../store/contract.js';
import { Execution, type ExecutionOutcome, type ExecutionSettings, type Invocation } from './execution.js';
import type { ToolFailure } from './outcome.js';
import { ToolTask } from './tool-task.js';
import type { ToolEntry } from './tool.js';

export interface ExecutorSettings extends ExecutionSettings {
  readonly authenticate: (host: unknown, signal: AbortSignal) => unknown;
  readonly store: StoreParts | undefined;
  readonly maxTools: number;
  readonly maxDescriptionLength: number;
}

/** An executor's tools and the way to run one, for its sessions and for agents. */
export class ExecutorCore {
  readonly settings: ExecutorSettings;
  /** Each registration has an object of its own, by which its lease knows it. */
  readonly #registered = new Map<string, { readonly tool: ToolEntry }>();

  constructor(settings: ExecutorSettings) {
    this.settings = settings;
  }

  tools(): ToolEntry[] {
    return [...this.#registered.values()].map(({ tool }) => tool);
  }

  find(name: string): ToolEntry | undefined {
    return this.#registered.get(name)?.tool;
  }

  register(tool: ToolEntry): Lease {
    const { name, description } = tool.definition;
    const { maxTools, maxDescriptionLength } = this.settings;
    if (description.length > maxDescriptionLength) {
      throw new AiError(
        'invalid_options',
        `The description of '${name}' is longer than maxDescriptionLength (${maxDescriptionLength}).`,
      );
    }
    if (this.#registered.has(name))
      throw new AiError(
        'duplicate_name',
        `A tool is already registered as '${name}'. Dispose of its lease first.`,
      );
    if (this.#registered.size >= maxTools)
      throw new AiError('registry_full', `The executor has its ${maxTools} tools. Raise maxTools.`);
    const registration = { tool };
    this.#registered.set(name, registration);
    return leaseOn(this.#registered, name, registration);
  }

  async authenticate(host: unknown, scope: Scope): Promise<Principal> {
    const { authenticate } = this.settings;
    const found = await callHost('authenticate', scope, async (signal) => {
      try {
        return await authenticate(host, signal);
      } catch (thrown) {
        throw withThrown(
          new AiError('unauthenticated', 'authenticate threw. Its exception is in error.thrown.'),
          thrown,
        );
      }
    });
    if (!found) throw new AiError('unauthenticated', 'authenticate found no principal for this caller.');
    return read(principal, found, 'authenticate: principal', 'unauthenticated');
  }

  /** Never rejects. The tool is looked up now, so disposing of it later does not disturb this execution. */
  execute(call: Invocation, scope: Scope): Promise<ExecutionOutcome> {
    const tool = this.find(call.name);
    if (!this.settings.owner.admits(scope.root.callNumber))
      return this.refuse(call.name, 'cancelled', 'closed');
    if (!tool) return this.refuse(call.name, 'unknown-tool');
    return new Promise((resolve) => {
      const execution = new Execution(this.settings, tool, call);
      execution.audit('started', undefined);
      new ToolTask(execution, scope, resolve).start();
    });
  }

  /** An execution that ends before it needs an actor. */
  refuse(asked: string, state: ToolFailure['state'], code?: AiErrorCode): Promise<ToolFailure> {
    const { audit } = this.settings;
    const executionId = randomUUID();
    const name = this.find(asked)?.definition.name;
    if (audit) {
      notify(audit, { name, executionId, phase: 'started', state: undefined });
      for (const phase of ['terminal', 'settled'] as const)
        notify(audit, { name, executionId, phase, state });
    }
    return Promise.resolve({ state, executionId, ...(code && { code }) });
  }
}
