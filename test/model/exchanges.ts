import { PassThrough } from 'node:stream';
import { AiProviderError } from 'sluice-ai';

export function deferred() {
  let resolve, reject;
  const promise = new Promise((...both) => ([resolve, reject] = both));
  return { promise, resolve, reject };
}

const USAGE = { prompt_tokens: 10, completion_tokens: 5, total_tokens: 15 };
const frame = (data) => `data: ${JSON.stringify(data)}\n\n`;

/** One request, which the test answers piece by piece. */
export class Exchange {
  head = deferred();
  body = new PassThrough().on('error', () => {});
  ended = deferred();
  open = true;

  constructor({ model, messages, stream = false }, headers) {
    Object.assign(this, { model, prompt: messages[0].content, stream, headers });
  }

  #begin(status = 200, headers = {}) {
    const type = this.stream && status === 200 ? 'text/event-stream' : 'application/json';
    this.head.resolve({ status, headers: { 'content-type': type, ...headers } });
  }

  #end(text) {
    this.open = false;
    this.body.end(text);
    this.ended.resolve();
  }

  output(content = 'Hel') {
    this.#begin();
    this.body.write(frame({ choices: [{ index: 0, delta: { content } }] }));
  }

  succeed(content = 'lo') {
    this.#begin();
    const choice = {
      index: 0,
      [this.stream ? 'delta' : 'message']: { role: 'assistant', content },
      finish_reason: 'stop',
    };
    const reply = { choices: [choice], usage: USAGE };
    this.#end(this.stream ? `${frame(reply)}data: [DONE]\n\n` : JSON.stringify(reply));
  }

  refuse(status, headers, message = 'No.', code) {
    this.#begin(status, headers);
    this.#end(JSON.stringify({ error: { message, code } }));
  }

  /** Sends more than any provider of the rig accepts, and does not end. */
  flood() {
    this.#begin();
    this.body.write(' '.repeat(5000));
  }

  garble() {
    this.#begin();
    this.#end('{');
  }

  cut() {
    this.#begin();
    this.open = false;
    this.body.destroy(new Error('cut'));
    this.ended.resolve();
  }
}

/** The same for a host's `send`, which ignores its signal and does not end until it is told to. */
export class HostExchange {
  #pieces = new PassThrough({ objectMode: true });
  #ended = deferred();
  open = true;

  constructor(model, { messages, stream }) {
    Object.assign(this, { model, prompt: messages[0].content, stream });
  }

  async *read() {
    try {
      for await (const piece of this.#pieces.iterator({ destroyOnReturn: false })) {
        if (piece instanceof Error) throw piece;
        yield piece;
      }
    } finally {
      await this.#ended.promise;
    }
  }

  #end(piece) {
    if (!this.open) return;
    this.open = false;
    this.#pieces.end(piece);
    this.#ended.resolve();
  }

  output(text = 'Hel') {
    this.#pieces.write(text);
  }

  succeed(text = 'lo') {
    this.#end({ text, usage: { inputTokens: 10, outputTokens: 5 } });
  }

  refuse(status) {
    const code = { 400: 'request_rejected', 429: 'rate_limited' }[status] ?? 'server_error';
    this.#end(new AiProviderError(code, 'No.', { status }));
  }

  flood() {
    this.output(' '.repeat(5000));
  }

  cut() {
    this.#end(new AiProviderError(this.stream ? 'incomplete_stream' : 'connection_failed', 'Cut.'));
  }
}
