export const protocols = ['openai-chat', 'openai-responses', 'anthropic', 'gemini'] as const;
export type Protocol = (typeof protocols)[number];

/** Each operation is the export of that name from the file `family` in a contender's folder. */
export const operations = {
  call: { family: 'calls', reply: 'buffered' },
  stream: { family: 'calls', reply: 'streamed' },
  observedCall: { family: 'observed', reply: 'buffered' },
  observedStream: { family: 'observed', reply: 'streamed' },
  customCall: { family: 'custom', reply: 'none' },
  customStream: { family: 'custom', reply: 'none' },
  object: { family: 'structured', reply: 'buffered' },
  partial: { family: 'structured', reply: 'streamed' },
  run: { family: 'agent', reply: 'buffered' },
  // With no tool to call, the peers' cheapest form of this is their plain stream.
  streamedRun: { family: 'agent', reply: 'streamed' },
  storedRun: { family: 'stored-run', reply: 'buffered' },
  approvedRun: { family: 'stored-run', reply: 'buffered' },
  approvedStream: { family: 'stored-run', reply: 'streamed' },

  relay: { family: 'relay', reply: 'streamed' },
  webRelay: { family: 'relay', reply: 'streamed' },
  execute: { family: 'tools', reply: 'none' },
  mcpCall: { family: 'mcp', reply: 'buffered' },
  mcpList: { family: 'mcp', reply: 'buffered' },
  convert: { family: 'openapi', reply: 'none' },
  reserve: { family: 'store', reply: 'none' },
} as const;

/** What a contender does and how the server answers. Plain data, because it crosses processes. */
export interface Workload {
  readonly operation: keyof typeof operations;
  /** Operations that the caller keeps going at once. */
  readonly atOnce: number;
  /** Operations to run before anyone asks whether the cost has settled. */
  readonly warmUp: number;
  /** The fewest operations in a round. By default, `atOnce`. */
  readonly minOperations?: number;

  /** By default, one. */
  readonly messages?: number;
  /** Adds an image of this size to the last message. */
  readonly imageBytes?: number;
  /** Offers the model, or has the MCP server list, this many tools with large schemas. */
  readonly tools?: number;
  /** No two MCP listings have a schema in common. */
  readonly newSchemas?: boolean;
  /** The size of an OpenAPI document. */
  readonly resources?: number;

  /** The length of an answer in prose. A buffered reply holds the same deltas, joined. */
  readonly deltas?: number;
  readonly cjk?: boolean;
  /** The answer is JSON of this shape and about this size, in deltas of 16 bytes. */
  readonly document?: { readonly shape: 'array' | 'string' | 'fields'; readonly bytes: number };
  /** The answer is spread over the arguments of this many tool calls. */
  readonly toolCalls?: number;
  /** The model asks for a tool this many times, one after another, before it answers. */
  readonly steps?: number;
  /** The document is the arguments of a call of `finalTool`, in place of a text. */
  readonly byFinalTool?: boolean;

  readonly gzip?: boolean;
  readonly tls?: boolean;
  /** Every client is given a `fetch`: Node's, or one that hands over each event in a turn of its own. */
  readonly fetch?: 'plain' | 'turns';
  /** The server waits this long between the events of a stream. */
  readonly paceMs?: number;
  /** The server pauses each stream after this many deltas, until it is told to go on. */
  readonly holdAfterDeltas?: number;
  /** The server, or a tool's handler, answers nothing until this many are waiting. */
  readonly gather?: number;
  /** Each operation's first reply is a 503, or JSON that breaks the schema. It needs `gather` equal to `atOnce`. */
  readonly firstReply?: 'overloaded' | 'invalid';

  /** A relay writes the text alone, in place of `useChat`'s chunks. */
  readonly plainText?: boolean;

  /** The store's database. By default, a new SQLite file. */
  readonly postgresUrl?: string;
  readonly oldRows?: number;

  /** Sluice only: what to use in place of the operation's usual method. `invoke` is its `from…` logic. */
  readonly method?: 'chat' | 'complete' | 'streamEvents' | 'chatResult' | 'agent' | 'planner' | 'invoke';
  /** Sluice only: ask for the document's schema in words, in place of the protocol's own field. */
  readonly prompted?: boolean;
  /** Sluice only: limits to use in place of the defaults. */
  readonly limits?: { readonly maxConcurrent: number; readonly maxQueued?: number };
  /** Sluice only: put a limit, a fallback and a retry around the provider. */
  readonly stacked?: boolean;
  /** Sluice only: put a breaker and a rate limit around the provider, and give each call a budget. */
  readonly guarded?: boolean;
  /** Sluice only: what watches the provider's registry. By default, nothing. */
  readonly observer?: 'inspector' | 'otel';
}

export const isStreamed = ({ operation }: Workload): boolean => operations[operation].reply === 'streamed';

export const callsModel = ({ operation }: Workload): boolean =>
  operations[operation].reply !== 'none' && operations[operation].family !== 'mcp';

/** How many requests the server must see for one operation. */
export function requestsPerOperation({ operation, steps = 0, firstReply }: Workload): number {
  // A discovery, and one page.
  if (operation === 'mcpList') return 2;
  if (firstReply) return 2;
  return operations[operation].reply === 'none' ? 0 : steps + 1;
}
