import { usualTarget, type Row } from '../row.js';
import type { Workload } from '../workload.js';
import { bufferedCall } from './calls.js';
import { stream } from './streams.js';

function row(id: string, title: string, workload: Workload): Row {
  return { id, title, metric: 'cpu', workload, target: usualTarget };
}

export const wideRows: readonly Row[] = [
  row('chat', 'Buffered call by `chat`', { ...bufferedCall, method: 'chat' }),
  row('complete', 'Buffered call by `createAiClient().complete`', { ...bufferedCall, method: 'complete' }),
  row('tool-calls', 'Reply with three tool calls', { ...bufferedCall, tools: 1, toolCalls: 3 }),
  row('gzip', 'Reply of 600 tokens in gzip', { ...bufferedCall, deltas: 600, gzip: true }),
  row('tls', 'Buffered call over TLS', { ...bufferedCall, tls: true }),
  row('events', '300-delta stream by `streamEvents`', { ...stream, method: 'streamEvents' }),
  row('streamed-tool-calls', 'Stream of three tool calls by `streamEvents`', {
    ...stream,
    deltas: 200,
    tools: 1,
    toolCalls: 3,
  }),
  row('stream-complete', '300-delta stream by `createAiClient().streamComplete`', {
    ...stream,
    method: 'complete',
  }),
  row('cjk', '300-delta stream of CJK text', { ...stream, cjk: true }),
  row('stacked-stream', '300-delta stream under limit, fallback and retry', { ...stream, stacked: true }),
  row('guarded', 'Buffered call under breaker, rate limit and budget', { ...bufferedCall, guarded: true }),
  {
    ...row('retried', 'Buffered call retried after a 503, under limit, fallback and retry', {
      ...bufferedCall,
      stacked: true,
      firstReply: 'overloaded',
      gather: bufferedCall.atOnce,
    }),
    target: { kind: 'peers', atLeast: 2 },
    // The floor reads no status.
    contenders: ['sluice', 'openai', 'anthropic', 'google', 'ai'],
  },
  row('many-tools', '64 tools with 3 KB schemas', { ...bufferedCall, tools: 64, atOnce: 8, warmUp: 1000 }),
  row('long-history', '2,000-message history', { ...bufferedCall, messages: 2000, atOnce: 4, warmUp: 200 }),
  {
    ...row('fetch', 'Buffered call by an injected `fetch`', { ...bufferedCall, fetch: 'plain' }),
    isolated: true,
  },
  {
    id: 'cold',
    title: 'Import to first answer in a new process (wall time)',
    metric: 'cold',
    workload: { ...bufferedCall, atOnce: 1, minOperations: 3 },
    target: { kind: 'peers', atLeast: 1 },
    contenders: ['sluice', 'openai', 'anthropic', 'google', 'floor'],
  },
];
