import type { RunCall } from '../agent/results.js';
import { WITHHELD } from '../agent/turn.js';
import type { AssistantPart } from '../model/messages.js';
import type { AiError } from '../runtime/errors.js';
import { approvalId } from './approval-id.js';
import { describeError } from './error-text.js';
import { outputOf, runOf, type AnyResult, type Progress } from './events.js';
import type { ChatRelayOptions } from './options.js';
import type { Encoder } from './relay.js';

const HEADERS = {
  'content-type': 'text/event-stream',
  // `no-transform` keeps compressing middleware from holding frames back.
  'cache-control': 'no-cache, no-transform',
  'x-vercel-ai-ui-message-stream': 'v1',
  'x-accel-buffering': 'no',
};
const DONE = 'data: [DONE]\n\n';

/** The protocol has no such state, and its `output-error` reads as "it did not happen". */
const UNCERTAIN = { uncertain: true, message: 'This may or may not have happened. Do not repeat it.' };

/** Each snapshot is sent whole. Skipping one for so many characters of the last keeps the total linear. */
const CHARACTERS_PER_SKIP = 256;

interface Block {
  readonly kind: 'text' | 'reasoning';
  readonly id: string;
}

/** Writes the UI message stream that the AI SDK's `useChat` reads. */
export class ChatEncoder implements Encoder {
  readonly headers = HEADERS;
  readonly heartbeat: NonNullable<Encoder['heartbeat']>;
  readonly #options: ChatRelayOptions;
  /** The open text and reasoning, by the index of their part. */
  readonly #blocks = new Map<number, Block>();
  readonly #announced = new Set<string>();
  #frames = '';
  /** Deltas of one block that follow each other become one frame. */
  #delta = '';
  #deltaOf: Block | undefined;
  #blockCount = 0;
  #snapshotsToSkip = 0;
  #inStep = false;
  /** A reset takes a whole step off the page. One that began before a resume, or that ran a tool, must stay. */
  #mayResetStep = false;
  #inRun = false;

  constructor(options: ChatRelayOptions) {
    this.#options = options;
    this.heartbeat = { text: ': heartbeat\n\n', everyMs: options.heartbeatMs ?? 15_000 };
    this.#send({ type: 'start', messageId: options.messageId });
  }

  get size(): number {
    return this.#frames.length + this.#delta.length;
  }

  add(event: Progress): void {
    if (typeof event === 'string') return this.#addDelta(0, 'text', event);
    switch (event.type) {
      case 'part_delta':
        return this.#addDelta(event.index, event.kind, event.delta);
      case 'part_end':
        return this.#endPart(event.index, event.part);
      case 'run_start':
        this.#inRun = true;
        return;
      case 'step_start':
        this.#endStep();
        this.#inStep = this.#mayResetStep = true;
        return this.#send({ type: 'start-step' });
      case 'tool_call':
        return this.#announce(event);
      case 'tool_result':
        return this.#addResult(event);
      case 'partial_output':
        return this.#addSnapshot(event.outputName, event.value);
      case 'output_retry':
        this.#endBlocks();
        this.#snapshotsToSkip = 0;
        if (this.#mayResetStep) this.#send({ type: 'reset-step' });
        return;
      default:
    }
  }

  succeed(result: AnyResult): void {
    const output = outputOf(result);
    if (output) this.#send({ type: 'data-output', id: 'output', data: { final: true, ...output } });
    const run = runOf(result);
    // Not as each call is deferred: until the pause is stored, there is nothing for an approval to resume.
    for (const call of run?.status === 'paused' ? run.pending : []) {
      this.#announce(call);
      if (call.execution === 'external') continue;
      const id = approvalId(run!.runId, call.id);
      this.#send({ type: 'tool-approval-request', approvalId: id, toolCallId: call.id });
    }
    this.#endStep();
    const waits = run ? run.status === 'paused' : this.#announced.size > 0;
    const finishReason = waits ? 'tool-calls' : run?.status === 'uncertain' ? 'other' : 'stop';
    this.#send({ type: 'finish', finishReason });
    this.#frames += DONE;
  }

  fail(error: AiError): void {
    this.#endBlocks();
    this.#send({ type: 'error', errorText: describeError(error, this.#options.errorText) });
    this.#frames += DONE;
  }

  take(): string {
    this.#sealDelta();
    const frames = this.#frames;
    this.#frames = '';
    return frames;
  }

  #send(chunk: object): void {
    this.#sealDelta();
    this.#frames += `data: ${JSON.stringify(chunk)}\n\n`;
  }

  #sealDelta(): void {
    if (!this.#delta) return;
    const { kind, id } = this.#deltaOf!;
    this.#frames += `data: {"type":"${kind}-delta","id":"${id}","delta":${JSON.stringify(this.#delta)}}\n\n`;
    this.#delta = '';
  }

  #addDelta(index: number, type: AssistantPart['type'], delta: string): void {
    const block = this.#blocks.get(index) ?? this.#startBlock(index, type);
    if (!block) return;
    if (block !== this.#deltaOf) this.#sealDelta();
    this.#deltaOf = block;
    this.#delta += delta;
  }

  #startBlock(index: number, type: AssistantPart['type']): Block | undefined {
    const { sendText = true, sendThinking = false } = this.#options;
    if (!(type === 'thinking' ? sendThinking : sendText && (type === 'text' || type === 'speech')))
      return undefined;
    const block: Block = { kind: type === 'thinking' ? 'reasoning' : 'text', id: String(this.#blockCount++) };
    this.#blocks.set(index, block);
    this.#send({ type: `${block.kind}-start`, id: block.id });
    return block;
  }

  #endPart(index: number, part: AssistantPart): void {
    this.#endBlock(index);
    if (part.type === 'media')
      this.#send({
        type: 'file',
        mediaType: part.mimeType,
        url: `data:${part.mimeType};base64,${part.base64}`,
      });
    // A run announces its calls itself, under ids that it mints.
    if (part.type === 'tool_call' && !this.#inRun)
      this.#announce({ id: part.id, name: part.name, arguments: part.arguments });
  }

  #endBlock(index: number): void {
    const block = this.#blocks.get(index);
    if (block) this.#send({ type: `${block.kind}-end`, id: block.id });
    this.#blocks.delete(index);
  }

  #endBlocks(): void {
    for (const index of this.#blocks.keys()) this.#endBlock(index);
  }

  #endStep(): void {
    this.#endBlocks();
    if (this.#inStep) this.#send({ type: 'finish-step' });
  }

  #announce({ id, name, arguments: input }: Omit<RunCall, 'callId'>): void {
    if (this.#announced.has(id)) return;
    this.#announced.add(id);
    const call = { toolCallId: id, toolName: name, input: input ?? null };
    if (input !== undefined) this.#send({ type: 'tool-input-available', ...call });
    else
      this.#send({
        type: 'tool-input-error',
        ...call,
        errorText: 'The arguments are not JSON, or repeat a key.',
      });
  }

  #addResult(event: Extract<Progress, { type: 'tool_result' }>): void {
    const { id: toolCallId, state, content = null } = event;
    if (state !== 'skipped') this.#mayResetStep = false;
    const resumed = !this.#announced.has(toolCallId);
    // A resumed call is announced again, since a result for a call that the page lacks fails the chat.
    this.#announce(event);
    const show = (output: unknown): void => this.#send({ type: 'tool-output-available', toolCallId, output });
    if (state === 'succeeded') show(content);
    else if (state === 'uncertain') show(UNCERTAIN);
    else if (content === WITHHELD.content) show({ withheld: true, message: content });
    else if (state === 'denied' && resumed) this.#send({ type: 'tool-output-denied', toolCallId });
    else {
      const errorText = typeof content === 'string' ? content : JSON.stringify(content);
      this.#send({ type: 'tool-output-error', toolCallId, errorText });
    }
  }

  #addSnapshot(name: string | undefined, value: unknown): void {
    if (this.#snapshotsToSkip-- > 0) return;
    const before = this.size;
    this.#send({ type: 'data-output', id: 'output', data: { final: false, name, value } });
    this.#snapshotsToSkip = Math.floor((this.size - before) / CHARACTERS_PER_SKIP);
  }
}
