import { abortSignal, duration, integer, readOptions, shape } from '../../runtime/check.js';
import type { Json } from '../../runtime/json.js';
import { refuseBrowser } from '../../transport/endpoint.js';
import { describeTools, type McpToolListing } from './descriptors.js';
import { handshake } from './handshake.js';
import { REQUIRED_OPTIONS, SERVER_OPTIONS, type McpServerOptions } from './options.js';
import { malformed, tooMuch } from './reply.js';
import { serverOf } from './server.js';
import { McpSession } from './session.js';
import { scoped, until } from './stop.js';
import { broken } from './verdict.js';

/** The options of `listMcpTools`. No tool is running, so its callbacks are told only of the signal. */
export interface McpListOptions extends McpServerOptions<{ readonly signal: AbortSignal }> {
  readonly signal?: AbortSignal | undefined;
  /** The deadline of the whole listing. */
  readonly timeoutMs?: number | undefined;
  readonly maxPages?: number | undefined;
  readonly maxTools?: number | undefined;
  /** The bytes of all pages together. */
  readonly maxListBytes?: number | undefined;
  /** A longer description is cut. */
  readonly maxDescriptionLength?: number | undefined;
}

const listOptions = shape(REQUIRED_OPTIONS, {
  ...SERVER_OPTIONS,
  signal: abortSignal,
  timeoutMs: duration(),
  maxPages: integer(1),
  maxTools: integer(1),
  maxListBytes: integer(1),
  maxDescriptionLength: integer(1),
});

type Settings = ReturnType<typeof listOptions>;

const settingsOf = (value: unknown) => {
  const given = listOptions(value);
  return { ...given, server: serverOf(given) };
};

async function readPages(session: McpSession, settings: Settings, signal: AbortSignal): Promise<Json[]> {
  const { maxPages = 100, maxTools = 1024, maxListBytes = 16 * 2 ** 20 } = settings;
  const listed: Json[] = [];
  let cursor: string | undefined;
  for (let page = 0, listBytes = 0; page < maxPages; page++) {
    const { result, bytes } = await session.request(
      'tools/list',
      cursor === undefined ? {} : { cursor },
      signal,
    );
    const { tools, nextCursor = null } = result;
    if (!Array.isArray(tools) || (nextCursor !== null && typeof nextCursor !== 'string'))
      throw broken(malformed('something other than a page of tools'));
    if (listed.length + tools.length > maxTools) throw broken(tooMuch(`${maxTools} tools`, 'maxTools'));
    if ((listBytes += bytes) > maxListBytes) throw broken(tooMuch(`${maxListBytes} bytes`, 'maxListBytes'));
    for (const tool of tools) listed.push(tool);
    if (nextCursor === null) return listed;
    cursor = nextCursor;
  }
  throw broken(tooMuch(`${maxPages} pages`, 'maxPages'));
}

/** Asks a server for its tools, in a session of its own that it then ends. Listing a tool grants nothing. */
export async function listMcpTools(options: McpListOptions): Promise<McpToolListing> {
  refuseBrowser('listMcpTools');
  const settings = readOptions(settingsOf, options, 'listMcpTools');
  const { server, timeoutMs = 30_000, maxDescriptionLength = 8192 } = settings;

  async function converse(session: McpSession, signal: AbortSignal): Promise<Json[]> {
    try {
      await handshake(session, server, signal);
      return await readPages(session, settings, signal);
    } finally {
      await session.end();
      await server.transport.close();
    }
  }

  return scoped(settings.signal ? [settings.signal] : [], timeoutMs, async (signal) => {
    const credentials = await until(server.admit(Object.freeze({ signal }), signal), signal);
    const listed = await until(converse(new McpSession(server, credentials), signal), signal);
    return describeTools(listed, maxDescriptionLength, signal);
  });
}
