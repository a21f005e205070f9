import { AiError, type AiErrorCode } from '../../runtime/errors.js';
import { listOf, mapOf, type Json } from '../../runtime/json.js';
import { STATEFUL, STATELESS } from './options.js';
import type { Server } from './server.js';
import { CLIENT_INFO, type McpSession } from './session.js';
import { scoped } from './stop.js';
import { UNSUPPORTED_VERSION } from './verdict.js';

/** What a server may answer to `initialize`. Tools are listed and called alike in all of them. */
const NEGOTIABLE = [STATEFUL, '2025-06-18', '2025-03-26', '2024-11-05'];

/** Failures that `initialize` would meet too. Older servers reject an unknown method in every other way. */
const FINAL = new Set<AiErrorCode>(['unauthorized', 'rate_limited', 'redirect_refused', 'connection_failed']);

/** Probes with `server/discover`, which runs nothing and so may be repeated. */
async function speaksStateless(session: McpSession, signal: AbortSignal, mayRepeat = true): Promise<boolean> {
  try {
    const { result } = await session.request('server/discover', {}, signal);
    return listOf(result.supportedVersions).includes(STATELESS);
  } catch (failure) {
    if (!(failure instanceof AiError) || signal.aborted || FINAL.has(failure.code)) throw failure;
    const { code, data } = mapOf(failure.thrown as Json | undefined);
    // One node of a fleet that is being upgraded can turn down a version that it lists.
    const offered = code === UNSUPPORTED_VERSION && listOf(mapOf(data).supported).includes(STATELESS);
    return offered && mayRepeat && speaksStateless(session, signal, false);
  }
}

async function initialize(session: McpSession, signal: AbortSignal): Promise<void> {
  session.version = undefined;
  const params = { protocolVersion: STATEFUL, capabilities: {}, clientInfo: CLIENT_INFO };
  const { result } = await session.request('initialize', params, signal);
  session.version = NEGOTIABLE.find((version) => version === result.protocolVersion);
  if (!session.version) {
    const known = [STATELESS, ...NEGOTIABLE].join(', ');
    throw new AiError('unsupported', `The MCP server speaks none of the revisions ${known}.`);
  }
  await session.notify('notifications/initialized', signal);
}

/** Settles which revision a new session speaks. Even if it fails, the session may need to be ended. */
export const handshake = (session: McpSession, server: Server, parent: AbortSignal): Promise<void> =>
  scoped([parent], server.handshakeTimeoutMs, async (signal) => {
    const { protocolVersion } = server;
    session.version = STATELESS;
    const stateless = protocolVersion
      ? protocolVersion === STATELESS
      : await speaksStateless(session, signal);
    if (!stateless) await initialize(session, signal);
  });
