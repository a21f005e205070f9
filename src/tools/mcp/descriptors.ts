import { createHash } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { argumentsSchema } from '../../calls/options.js';
import { field, Invalid, record, within } from '../../runtime/check.js';
import { clip } from '../../runtime/clip.js';
import { mapOf, type Json, type JsonObject } from '../../runtime/json.js';

import { compileSchema } from '../../schema/compile.js';
import { RecentSchemas } from '../../schema/recent.js';
import { freeze, isUnchanged, snapshotOf } from '../../schema/snapshot.js';
import { mirrorsOf } from './mirrors.js';
import { remoteName } from './options.js';
import { throwIfStopped } from './stop.js';

/** A server's account of one tool. It runs nothing. Spreading it gives the three fields that `defineTool` takes. */
export interface McpToolDescriptor {
  /** A name that `defineTool` and every provider accept, unique in its listing. */
  readonly name: string;
  readonly description: string;
  /** The input schema, as the server sent it. */
  readonly schema: object;
  /** The server's own name, for `createMcpToolHandler`. It is not enumerable. */
  readonly toolName: string;
  /** The server's hints, such as `readOnlyHint`, which prove nothing. It is not enumerable. */
  readonly annotations: Readonly<JsonObject>;
}

/** A tool that was left out of a listing. */
export interface SkippedMcpTool {
  /** Absent if the name itself is at fault. */
  readonly toolName: string | undefined;
  /** It can quote the tool's schema. */
  readonly reason: string;
}

/** What a server offers. */
export interface McpToolListing {
  readonly tools: readonly McpToolDescriptor[];
  readonly skipped: readonly SkippedMcpTool[];
}

const MAX_NAME_LENGTH = 64;

/** A listing is compiled in slices of about this long, or it would stall the process, and outlast its deadline. */
const SLICE_MS = 2;

/** A name that has to change never takes one that another tool has by right. */
function localName(toolName: string, remoteNames: ReadonlySet<unknown>, taken: ReadonlySet<string>): string {
  const plain = toolName.replace(/[^\w-]/gu, '_').replace(/^[\d-]/, '_$&');
  const free = plain === toolName || !(remoteNames.has(plain) || taken.has(plain));
  if (free && plain.length <= MAX_NAME_LENGTH) return plain;
  const suffix = `_${createHash('sha256').update(toolName).digest('hex').slice(0, 8)}`;
  return plain.slice(0, MAX_NAME_LENGTH - suffix.length) + suffix;
}

/** A server mostly lists what it did before. */
const byToolName = new RecentSchemas();

/** Makes the checks that `defineTool` and `createMcpToolHandler` will. */
function usableSchema(toolName: string, given: unknown): JsonObject {
  const known = byToolName.get(toolName);
  if (known && isUnchanged(given, known)) return known;
  const schema = snapshotOf(given);
  // Either field would make the schema layer take this for something other than JSON Schema.
  if ('~standard' in schema || 'validator' in schema) throw new Invalid('is not a JSON Schema');
  mirrorsOf(schema);
  compileSchema(argumentsSchema(schema));
  return byToolName.add(toolName, schema, JSON.stringify(schema).length);
}

/** Sorts a server's tools into those that can be used and those that cannot. */
export async function describeTools(
  listed: readonly Json[],
  maxDescriptionLength: number,
  signal: AbortSignal,
): Promise<McpToolListing> {
  const remoteNames = new Set(listed.map((tool) => mapOf(tool).name));
  const taken = new Set<string>();
  const tools = new Map<string, McpToolDescriptor>();
  const skipped: SkippedMcpTool[] = [];

  function describe(toolName: string, tool: JsonObject): McpToolDescriptor {
    const name = localName(toolName, remoteNames, taken);
    if (tools.has(toolName) || taken.has(name))
      throw within('name', new Invalid('is that of an earlier tool'));
    if (mapOf(tool.execution).taskSupport === 'required') throw new Invalid('can only be run as a task');
    const schema = field('inputSchema', () => usableSchema(toolName, tool.inputSchema));
    const description = [tool.description, tool.title].find((text) => typeof text === 'string') ?? '';
    const descriptor = { name, description: clip(description, maxDescriptionLength), schema };
    const hidden = { toolName: { value: toolName }, annotations: { value: freeze(mapOf(tool.annotations)) } };
    taken.add(name);
    return Object.freeze(Object.defineProperties(descriptor, hidden)) as McpToolDescriptor;
  }

  let sliceEndsAt = performance.now() + SLICE_MS;
  for (const tool of listed) {
    if (performance.now() > sliceEndsAt) {
      await nextTurn();
      sliceEndsAt = performance.now() + SLICE_MS;
    }
    throwIfStopped(signal);
    let toolName: string | undefined;
    try {
      const { name } = record(tool);
      toolName = field('name', () => remoteName(name));
      tools.set(toolName, describe(toolName, mapOf(tool)));
    } catch (thrown) {
      const problem = thrown instanceof Invalid ? `${thrown.path} ${thrown.message}` : ' cannot be read';
      skipped.push(Object.freeze({ toolName, reason: clip(`tool${problem}.`, 500) }));
    }
  }
  return Object.freeze({ tools: Object.freeze([...tools.values()]), skipped: Object.freeze(skipped) });
}
