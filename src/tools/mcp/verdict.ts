import { isRecord } from '../../runtime/check.js';
import { AiError, withThrown, type AiErrorCode } from '../../runtime/errors.js';
import { mapOf, type JsonObject } from '../../runtime/json.js';
import type { BadReply } from '../../transport/body.js';
import type { ExchangeEnd } from './exchange.js';
import { malformed, type Reply } from './reply.js';
import { stopped } from './stop.js';

/*
 * What a reply proves. An error's `effect` is `none` if nothing was sent, `known` if the server turned the
 * request away before running it, and otherwise `unknown`. No message quotes the server.
 */

const HEADER_MISMATCH = -32020;
export const UNSUPPORTED_VERSION = -32022;

/** Statuses given before a request is dispatched. Not 301 to 303, which can follow a POST that has run. */
const TURNED_AWAY = new Set([
  307, 308, 400, 401, 402, 403, 404, 405, 406, 407, 410, 413, 414, 415, 421, 429, 431,
]);

/**
 * The JSON-RPC codes of a 400 that concern the envelope. Not -32602 or -32021: the official servers send
 * those after a tool has run too, for a result that is invalid or asks for a capability.
 */
const ENVELOPE_CODES = new Set([-32700, -32600, -32601, -32000, HEADER_MISMATCH, UNSUPPORTED_VERSION]);

export const broken = ({ code, message }: BadReply): AiError =>
  new AiError(code, `The MCP server ${message}.`, { effect: 'unknown' });

function httpCode(status: number): AiErrorCode {
  if (status < 400) return 'redirect_refused';
  if (status === 401 || status === 403) return 'unauthorized';
  if (status === 429) return 'rate_limited';
  return status < 500 ? 'request_rejected' : 'server_error';
}

function adviceFor(status: number, rpcCode: number | undefined): string {
  if (status >= 300 && status < 400)
    return ' Redirects are never followed: set endpoint to the final address.';
  if (status === 404) return ' Its session has expired, or the endpoint is wrong.';
  return rpcCode === HEADER_MISMATCH ? " The tool needs its current schema in the handler's options." : '';
}

/** The server's own error is in `thrown`, out of the way of logs. */
function rejection({ ok, status, response }: Reply): AiError {
  const { code } = mapOf(response?.error);
  const rpcCode = typeof code === 'number' && Number.isInteger(code) ? code : undefined;
  const proven =
    TURNED_AWAY.has(status) && (status !== 400 || rpcCode === undefined || ENVELOPE_CODES.has(rpcCode));
  const detail = rpcCode === undefined ? '' : `, JSON-RPC ${rpcCode}`;
  const message = `The MCP server answered with an error (HTTP ${status}${detail}).${adviceFor(status, rpcCode)}`;
  const error = new AiError(ok ? 'reply_failed' : httpCode(status), message, {
    effect: proven ? 'known' : 'unknown',
  });
  return withThrown(error, response?.error);
}

/** Why an exchange did not give what was asked for. */
export function failureOf(
  reply: Reply,
  { sent, fault, causeCode }: ExchangeEnd,
  signal: AbortSignal,
): AiError {
  if (reply.status >= 300) return rejection(reply);
  if (signal.aborted) return stopped(signal, sent);
  if (fault) return broken(fault);
  const why = causeCode === undefined ? '' : ` (${causeCode})`;
  if (!sent) return new AiError('connection_failed', `The MCP server could not be reached${why}.`);
  const code = reply.ok ? 'incomplete_stream' : 'connection_failed';
  return new AiError(code, `The MCP server broke off before its response${why}.`, { effect: 'unknown' });
}

/** The result in a reply that holds a response. */
export function resultOf(reply: Reply): JsonObject {
  const { result, error } = reply.response!;
  if (error != null) throw rejection(reply);
  if (!isRecord(result)) throw broken(malformed('a response with no result'));
  if ((result.resultType ?? 'complete') === 'complete') return result;
  const message = 'The MCP server asked for the request again with more input, and none is ever sent twice.';
  if (result.resultType === 'input_required')
    throw new AiError('unsupported', message, { effect: 'unknown' });
  throw broken(malformed('a result of an unknown type'));
}
