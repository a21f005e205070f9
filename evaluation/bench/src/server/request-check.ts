import assert from 'node:assert/strict';
import type { IncomingMessage } from 'node:http';
import { apiKey, endpoint, prompt } from '../content.js';
import { document } from '../work/documents.js';
import { finalTool, offeredTools, orderTool, receipt } from '../work/tools.js';
import { isStreamed, type Protocol, type Workload } from '../workload.js';

/** Throws if a request is not the workload's. Returns how many steps of a run it has behind it. */
export type RequestCheck = (request: IncomingMessage, body: Buffer) => number;

type Turns = readonly { readonly role?: string }[];

interface Body {
  readonly stream?: boolean;
  readonly messages?: Turns;
  readonly input?: Turns;
  readonly contents?: Turns;
  readonly tools?: unknown;
}

/** Every string under `value`, so that one check serves four shapes of request. */
function strings(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(strings) : [];
}

function assertInOrder(sent: unknown, texts: readonly string[]): void {
  const all = strings(sent).join('\n');
  let place = 0;
  for (const text of texts) {
    place = all.indexOf(text, place);
    assert.ok(place !== -1, `"${text.slice(0, 40)}" is missing or out of order.`);
    place += text.length;
  }
}

function checkBody(protocol: Protocol, workload: Workload, body: Body): number {
  if (protocol !== 'gemini')
    assert.equal(body.stream ?? false, isStreamed(workload), 'The stream flag is wrong.');
  const { history, question, image } = prompt(workload);
  // Chat Completions takes as a message what Sluice asks in words: a call of `finalTool`, or a schema.
  const instructed = workload.byFinalTool || workload.prompted;
  const messages = (body.messages ?? body.input ?? body.contents ?? []).filter(
    ({ role }) => !(instructed && role === 'system'),
  );
  const receipts = Array.from({ length: workload.steps ?? 0 }, (_, step) => receipt(step)).slice(
    0,
    Math.max(0, messages.length - history.length - 1) / 2,
  );
  const turns = history.length + 1 + 2 * receipts.length;
  // A client may join the two user turns at the end of an even history.
  const counts = turns % 2 === 0 ? [turns, turns - 1] : [turns];
  // Sluice's repair adds an instruction.
  if (workload.firstReply === 'invalid') counts.push(turns + 1);
  assert.ok(counts.includes(messages.length), `The request has ${messages.length} messages.`);
  assertInOrder(messages, [
    ...history.map((turn) => turn.content),
    question,
    ...(image ? [image.toString('base64')] : []),
    ...receipts,
  ]);

  const offered = new Set(strings(body.tools));
  const tools = strings([
    workload.steps ? orderTool : offeredTools(workload),
    workload.byFinalTool && finalTool,
  ]);
  assert.ok(
    tools.every((text) => offered.has(text)),
    'Part of a tool is missing.',
  );
  const json = [JSON.stringify(body), ...(workload.prompted ? strings(body) : [])].join();
  const fields = workload.document ? Object.keys(document(workload.document)) : [];
  assert.ok(
    fields.every((name) => json.includes(`"${name}":{`)),
    'Part of the schema is missing.',
  );
  return receipts.length;
}

export function createRequestCheck(protocol: Protocol, workload: Workload): RequestCheck {
  const path = endpoint(protocol, workload);
  // A contender sends the same bodies every time, and comparing one is far cheaper than parsing it.
  const acceptedByLength = new Map<number, { bytes: Buffer; step: number }>();

  return ({ url, headers }, bytes) => {
    assert.equal(url, path);
    const key = headers.authorization ?? headers['x-api-key'] ?? headers['x-goog-api-key'];
    assert.ok(key?.includes(apiKey), 'The request has no key.');
    const accepted = acceptedByLength.get(bytes.length);
    if (accepted?.bytes.equals(bytes)) return accepted.step;
    const step = checkBody(protocol, workload, JSON.parse(bytes.toString()) as Body);
    acceptedByLength.set(bytes.length, { bytes, step });
    return step;
  };
}
