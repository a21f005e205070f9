import { setMaxListeners } from 'node:events';
import { argumentsSchema } from '../../calls/options.js';
import {
  callback,
  duration,
  integer,
  isRecord,
  read,
  readOptions,
  record,
  shape,
} from '../../runtime/check.js';
import { AiError, toAiError, withThrown } from '../../runtime/errors.js';
import { boundedJson, type Json, type JsonObject } from '../../runtime/json.js';
import type { Schema } from '../../schema/schema.js';
import { refuseBrowser } from '../../transport/endpoint.js';
import { ToolRefusal } from '../outcome.js';
import type { ToolContext } from '../tool.js';
import { mirrorsOf, routingHeaders } from './mirrors.js';
import { remoteName, REQUIRED_OPTIONS, SERVER_OPTIONS, type McpServerOptions } from './options.js';
import { malformed } from './reply.js';
import { serverOf } from './server.js';
import { SessionCache } from './session-cache.js';
import { scoped, Stop, until } from './stop.js';
import { broken } from './verdict.js';

/** One piece of a result: `text`, `image`, `audio`, `resource_link` or `resource`, as the server sent it. */
export type McpContent = JsonObject & { type: string };

/** What an MCP tool returned. It is the server's word, and no more to be trusted than a model's. */
export interface McpToolResult {
  readonly content: McpContent[];
  readonly structuredContent?: Json;
}

/** The options of `createMcpToolHandler`. */
export interface McpToolHandlerOptions<Deps = unknown> extends McpServerOptions<ToolContext<Deps>> {
  /** The tool's name on the server. */
  readonly toolName: string;
  /** The tool's input schema. Only one with `x-mcp-header` needs it. */
  readonly schema?: Schema | undefined;
  /** Reads an `isError` result. Returning a message vouches that nothing happened, and makes it `failed`. */
  readonly readRefusal?:
    | ((context: ToolContext<Deps>, result: McpToolResult) => string | undefined)
    | undefined;
  readonly maxArgumentBytes?: number | undefined;
  readonly maxSessions?: number | undefined;
  /** A session that has been idle for this long is replaced at its next use. */
  readonly sessionIdleMs?: number | undefined;
}

/** A handler for `defineTool`, which owns its sockets and MCP sessions. */
export interface McpToolHandler<Deps = unknown> extends AsyncDisposable {
  (context: ToolContext<Deps>, args: unknown): Promise<McpToolResult>;
  /** Refuses new calls, cancels running ones, ends the sessions and closes the sockets. */
  close(): Promise<void>;
}

const CLOSE_TIMEOUT_MS = 10_000;

const handlerOptions = shape(
  { ...REQUIRED_OPTIONS, toolName: remoteName },
  {
    ...SERVER_OPTIONS,
    schema: (value: unknown) => mirrorsOf(argumentsSchema(value)),
    readRefusal: callback<(context: ToolContext, result: McpToolResult) => unknown>(),
    maxArgumentBytes: integer(2),
    maxSessions: integer(1),
    sessionIdleMs: duration(0),
  },
);

const settingsOf = (value: unknown) => {
  const given = handlerOptions(value);
  return { ...given, server: serverOf(given, given.toolName) };
};

const isContent = (item: Json): item is McpContent => isRecord(item) && typeof item.type === 'string';

function toolResult({ structuredContent, content, isError }: JsonObject): McpToolResult {
  const items = content ?? (structuredContent === undefined ? undefined : []);
  if (!Array.isArray(items) || !items.every(isContent) || typeof (isError ?? false) !== 'boolean')
    throw broken(malformed("something other than a tool's result"));
  return { content: items, ...(structuredContent !== undefined && { structuredContent }) };
}

const refusal = (cause: AiError): ToolRefusal => new ToolRefusal(cause.message, { cause });

/** Binds one tool of one MCP server. Each execution sends `tools/call` at most once. */
export function createMcpToolHandler<Deps = unknown>(
  options: McpToolHandlerOptions<Deps>,
): McpToolHandler<Deps> {
  refuseBrowser('createMcpToolHandler');
  const settings = readOptions(settingsOf, options, 'createMcpToolHandler');
  const { server, toolName, schema: mirrors = [], readRefusal } = settings;
  const { maxArgumentBytes = 2 ** 20, maxSessions = 256, sessionIdleMs = 60_000 } = settings;
  const sessions = new SessionCache(server, maxSessions, sessionIdleMs);
  const running = new Set<Promise<unknown>>();
  const closer = new AbortController();
  setMaxListeners(0, closer.signal);
  let closing: Promise<void> | undefined;

  function encode(value: unknown) {
    const args = boundedJson(record(value), maxArgumentBytes) as JsonObject;
    return { params: { name: toolName, arguments: args }, routing: routingHeaders(toolName, mirrors, args) };
  }

  /** Everything that comes before `tools/call`, so no failure here can have had an effect. */
  async function prepare(context: ToolContext, args: unknown, signal: AbortSignal) {
    try {
      const request = read(encode, args, 'arguments', 'invalid_request');
      const credentials = await server.admit(context, signal);
      return { ...request, lease: await sessions.lease(context.principal, credentials, signal) };
    } catch (thrown) {
      throw refusal(toAiError(thrown));
    }
  }

  async function send(context: ToolContext, args: unknown, signal: AbortSignal): Promise<JsonObject> {
    const { params, routing, lease } = await prepare(context, args, signal);
    let reusable = true;
    try {
      return (await lease.session.request('tools/call', params, signal, routing)).result;
    } catch (thrown) {
      const failure = toAiError(thrown, { effect: 'unknown' });
      // Servers report a lost session as 400, 401 or 404, and one that was redeployed may speak another revision.
      reusable = failure.code !== 'request_rejected' && failure.code !== 'unauthorized';
      throw failure.effect === 'unknown' ? failure : refusal(failure);
    } finally {
      lease.release(reusable);
    }
  }

  /** `isError` says that the tool failed, not that it failed before it had changed anything. */
  function toolError(context: ToolContext, result: McpToolResult): Error {
    const vouched = readRefusal?.(context, result);
    if (typeof vouched === 'string') return new ToolRefusal(vouched);
    const failure = new AiError('tool_failed', 'The MCP tool reported an error.', { effect: 'unknown' });
    withThrown(failure, result);
    return context.sideEffect === false ? refusal(failure) : failure;
  }

  async function handler(context: ToolContext, args: unknown): Promise<McpToolResult> {
    const call = scoped([context.signal, closer.signal], undefined, (signal) => send(context, args, signal));
    running.add(call);
    const answer = await call.finally(() => running.delete(call));
    const result = toolResult(answer);
    if (answer.isError) throw toolError(context, result);
    return result;
  }

  async function drain(): Promise<void> {
    closer.abort(new Stop('closed'));
    const drained = Promise.allSettled(running).then(() => sessions.close());
    try {
      await scoped([], CLOSE_TIMEOUT_MS, (signal) => until(drained, signal));
    } catch {
      throw new AiError('close_timeout', "An MCP handler's callback or fetch ignores its abort signal.");
    } finally {
      await server.transport.close();
    }
  }

  const close = (): Promise<void> => (closing ??= drain());
  return Object.assign(handler, { close, [Symbol.asyncDispose]: close });
}
