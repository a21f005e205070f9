import assert from 'node:assert/strict';
import type { IncomingMessage } from 'node:http';
import { apiKey, endpoint, prompt } from '../content.js';
import type { Protocol, Workload } from '../row.js';

export type RequestCheck = (request: IncomingMessage, body: Buffer) => void;

interface Body {
  readonly stream?: boolean;
  readonly messages?: readonly Message[];
  readonly input?: readonly Message[];
  readonly contents?: readonly Message[];
}

interface Message {
  readonly content?: unknown;
  readonly parts?: unknown;
}

/** Every string under `value`, so that one check serves four shapes of message. */
function strings(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(strings) : [];
}

/** Makes a check that throws unless a request carries the whole of the workload's prompt. */
export function createRequestCheck(protocol: Protocol, workload: Workload): RequestCheck {
  const streaming = workload.operation === 'stream';
  const path = endpoint(protocol, streaming);
  const { history, question, image } = prompt(workload);
  const texts = [...history.map((turn) => turn.content), question];
  const base64 = image?.toString('base64');
  let accepted: Buffer | undefined;

  return ({ url, headers }, bytes) => {
    assert.equal(url, path);
    const key = headers.authorization ?? headers['x-api-key'] ?? headers['x-goog-api-key'];
    assert.ok(key?.includes(apiKey), 'The request has no key.');
    // A contender sends the same body every time, and comparing it is far cheaper than parsing it.
    if (accepted?.equals(bytes)) return;

    const body = JSON.parse(bytes.toString()) as Body;
    if (protocol !== 'gemini') assert.equal(body.stream ?? false, streaming, 'The stream flag is wrong.');
    const messages = body.messages ?? body.input ?? body.contents ?? [];
    const sent = strings(messages.map((message) => message.content ?? message.parts));
    // A client may join the two user turns at the end of an even history.
    const counts = texts.length % 2 === 0 ? [texts.length, texts.length - 1] : [texts.length];
    assert.ok(counts.includes(messages.length), `The request has ${messages.length} messages.`);
    assert.ok(
      texts.every((text) => sent.some((each) => each.includes(text))),
      'The text of a message is missing.',
    );
    assert.ok(base64 === undefined || sent.some((each) => each.endsWith(base64)), 'The image is missing.');
    accepted = bytes;
  };
}
