import { deadlineWithin, type Scope } from '../calls/dispatch.js';
import { callHost } from '../calls/host-call.js';
import { AiError } from '../runtime/errors.js';
import type { Principal } from '../runtime/principal.js';
import type { StoredRun, StoreParts } from '../store/contract.js';
import type { ResumeRequest } from './options.js';
import { askHost } from './run.js';
import type { AgentSettings } from './settings.js';

/** What a caller passed to say who it is. */
export interface Credentials {
  readonly principal?: Principal;
  readonly host?: unknown;
}

/** Who is calling. Only an agent with no tools and no store can do without anybody. */
export async function identify(
  settings: AgentSettings,
  { principal, host }: Credentials,
  scope: Scope,
): Promise<Principal | undefined> {
  const { executor, authenticates, store, budget } = settings;
  if (authenticates) {
    if (principal)
      throw new AiError(
        'invalid_request',
        'This agent has an executor, which authenticates. Pass options.host, not a principal.',
      );
    return executor!.authenticate(host, {
      ...scope,
      deadlineAt: deadlineWithin(scope, executor!.settings.timeoutMs),
    });
  }
  if (host !== undefined)
    throw new AiError(
      'invalid_request',
      'This agent has no executor to authenticate options.host. Pass a principal.',
    );
  if (principal || !(executor || store || typeof budget === 'function')) return principal;
  throw new AiError(
    'invalid_request',
    'options.principal is required: the { tenant, subject } on whose behalf the run acts.',
  );
}

export function requireStore({ store }: AgentSettings): StoreParts {
  if (store) return store;
  throw new AiError(
    'unsupported',
    "This agent keeps no runs. Add `store: await sqliteStore(db)`, from 'sluice-ai/store'.",
  );
}

/** One error for a run that does not exist and for one that is somebody else's, so nobody learns which. */
export const noSuchRun = (): AiError => new AiError('not_found', 'This caller has no run with that id.');

/** Throws unless the caller started the run, or is of its tenant and admitted by the host. */
export async function requireAccess(
  settings: AgentSettings,
  request: Omit<ResumeRequest, 'signal'>,
  scope: Scope,
): Promise<void> {
  const { principal, initiator } = request;
  const { authorizeResume } = settings;
  if (principal.tenant !== initiator.tenant) throw noSuchRun();
  if (principal.subject === initiator.subject) return;
  const admitted =
    authorizeResume &&
    (await askHost('authorizeResume', scope, ({ signal }) => authorizeResume({ ...request, signal })));
  if (admitted !== true) throw noSuchRun();
}

/** Reads a run that the caller may resume or cancel. */
export async function findRun(
  settings: AgentSettings,
  request: Pick<ResumeRequest, 'runId' | 'action' | 'principal'>,
  scope: Scope,
): Promise<StoredRun & { readonly initiator: Principal }> {
  const { runs } = requireStore(settings);
  const stored = await callHost('the store', scope, () =>
    runs.read(settings.name, request.principal.tenant, request.runId),
  );
  if (!stored) throw noSuchRun();
  const initiator = Object.freeze({ tenant: stored.tenant, subject: stored.subject });
  await requireAccess(settings, { ...request, initiator }, scope);
  return { ...stored, initiator };
}
