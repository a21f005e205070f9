import { setTimeout } from 'node:timers/promises';
import type { Provider } from '../calls/provider.js';
import { INPUT_KINDS } from '../model/capabilities.js';
import type { ModelRequest } from '../model/request.js';
import { defineProvider, type ProviderDefinition } from '../providers/custom.js';
import type { ReplyPiece } from '../providers/host-transmission.js';
import { Failures } from '../providers/http/failures.js';
import { failureOf } from '../providers/http/vendor-failure.js';
import { AiProviderError } from '../runtime/errors.js';
import { Gate } from '../runtime/gate.js';
import type { Json } from '../runtime/json.js';
import { Playback, type Scripted, type ScriptOf } from './playback.js';
import type { ReplyContent, ReplyFaults } from './script.js';
import { BEFORE_HEADERS, point } from './wire/delivery.js';
import { renderReply, toAnswer } from './wire/render.js';

/** A reply of the scripted server, less what only HTTP can say. Buffered or not, it is played delta by delta. */
export type ScriptedProviderReply = Omit<ReplyContent & ReplyFaults, 'raw' | 'headers'>;

/** A request that the provider received. */
export interface ScriptedProviderRequest extends ModelRequest {
  /** Aborted when the call is cancelled, times out or is closed. */
  readonly signal: AbortSignal;
  /** Releases the reply's `stall`, even one that has not been reached yet. */
  resume(): void;
}

/** Replies to use in order, or a function that answers each request. */
export type ProviderScript = ScriptOf<ScriptedProviderRequest, ScriptedProviderReply>;

/** The options of `defineProvider`. `capabilities` are laid over the full set, and `name` is `scripted` unless set. */
export type ScriptedProviderOptions = Partial<Omit<ProviderDefinition, 'send'>>;

/** A provider that plays a model from a script. */
export interface ScriptedProvider
  extends Provider, Scripted<ScriptedProviderRequest, ScriptedProviderReply> {}

const CAPABILITIES = { usage: true, tools: true, jsonOutput: true, singleAttempt: true, inputs: INPUT_KINDS };

/** Makes a provider that answers from a script, in this process, under the same actors as any other. */
export function createScriptedProvider(
  script: ProviderScript = [],
  options: ScriptedProviderOptions = {},
): ScriptedProvider {
  const playback = new Playback(script);
  const { requests, enqueue, request } = playback;
  const { name = 'scripted' } = options;

  const provider = defineProvider({
    ...options,
    name,
    capabilities: { ...CAPABILITIES, ...options.capabilities },
    async send(received, { signal }) {
      const index = requests.length;
      const stall = new Gate();
      const resume = (): void => stall.open();
      stall.shut();
      signal.addEventListener('abort', resume);
      const reply = await playback.answer({ ...received, signal, resume });
      return play(reply, { name, index, signal, stall });
    },
  });

  const close: Provider['close'] = (when) => provider.close(when).finally(() => playback.close());
  return { ...provider, requests, enqueue, request, close, [Symbol.asyncDispose]: () => close() };
}

interface Turn {
  readonly name: string;
  readonly index: number;
  readonly signal: AbortSignal;
  readonly stall: Gate;
}

async function* play(reply: ScriptedProviderReply, turn: Turn): AsyncGenerator<ReplyPiece> {
  const { name, index, signal, stall } = turn;
  const { thinking, text, toolCalls, usage, finishReason, requestId } = toAnswer(reply, { index });
  const deltas: ReplyPiece[] = [
    ...thinking.map((piece) => ({ thinking: piece })),
    ...text,
    ...toolCalls.map((call) => ({ toolCalls: [{ id: call.id, name: call.name, arguments: call.json }] })),
  ];

  async function pass(reached: number): Promise<void> {
    if (point(reply.stall) <= reached) await stall.reopened;
    signal.throwIfAborted();
    if (point(reply.cut) <= reached) throw new AiProviderError('connection_failed', `${name} was cut off.`);
    if (point(reply.end) <= reached) throw new AiProviderError('incomplete_stream', `${name} ended early.`);
    if (reply.error && (reply.error.afterDeltas ?? BEFORE_HEADERS) <= reached)
      throw vendorError(name, { ...reply, requestId });
  }

  await pass(BEFORE_HEADERS);
  await pass(0);
  for (const [sent, delta] of deltas.entries()) {
    if (sent > 0 && reply.delayMs) await setTimeout(reply.delayMs, undefined, { signal });
    yield delta;
    await pass(sent + 1);
  }
  await pass(Infinity);
  yield { usage, finishReason, providerRequestId: requestId };
}

/** Spelled out and read back as a vendor's would be, so that a test meets the codes that production does. */
function vendorError(name: string, reply: ReplyContent): AiProviderError {
  const { status, headers, body } = renderReply('openai-chat', reply, { stream: false });
  const head = { status, headers: (field: string) => headers[field] };
  return new Failures(name, name, name, []).fromVendor(failureOf(JSON.parse(body) as Json), head);
}
