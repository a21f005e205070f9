import type { Decision } from '../agent/options.js';
import type { Message } from '../model/messages.js';
import {
  boolean,
  field,
  Invalid,
  list,
  oneOf,
  record,
  string,
  within,
  type Check,
} from '../runtime/check.js';
import type { JsonObject } from '../runtime/json.js';
import { identifier } from '../runtime/principal.js';
import { approvalTarget } from './approval-id.js';
import { userPart } from './user-part.js';

interface ChatRequestBase {
  /** The browser chose it, so keep a chat under this and its owner together. */
  readonly chatId: string;
  readonly trigger: 'submit-message' | 'regenerate-message';
  /** The fields that the page added to the body, unchecked. */
  readonly extra: JsonObject;
}

/** The user said something, or wants another answer to it. */
export interface ChatMessageRequest extends ChatRequestBase {
  readonly kind: 'message';
  readonly message: Message & { readonly role: 'user' };
  /** The turns before it, as text only, for a backend that keeps none. The browser can make up any of them. */
  readonly earlier: { readonly role: 'user' | 'assistant'; readonly content: string }[];
  /** The id of the message that the user edited, or whose answer is to be made again, if the page named one. */
  readonly replaces: string | undefined;
  readonly messageId?: undefined;
}

/** The user answered a paused run. `agent.resumeStream` checks that it is theirs, and that it asked. */
export interface ChatResumeRequest extends ChatRequestBase {
  readonly kind: 'resume';
  readonly runId: string;
  readonly decisions: Exclude<Decision, { action: 'result' }>[];
  /** The assistant's message to go on under. */
  readonly messageId: string;
}

/** What a request of `useChat` may ask for. */
export type ChatRequest = ChatMessageRequest | ChatResumeRequest;

interface PageMessage {
  readonly id: unknown;
  readonly role: 'user' | 'assistant';
  readonly parts: Record<string, unknown>[];
}

const MAX_ITEMS = 10_000;
const triggers = oneOf('submit-message', 'regenerate-message');
const roles = oneOf('user', 'assistant');
const partList = list(record, 0, MAX_ITEMS);

const pageMessage: Check<PageMessage> = (value) => {
  const { id, role, parts } = record(value);
  return { id, role: field('role', () => roles(role)), parts: field('parts', () => partList(parts)) };
};

const pageMessages = list(pageMessage, 1, MAX_ITEMS);

/** Runs a check that concerns one of the request's messages. */
function inMessage<T>(at: number, check: () => T): T {
  try {
    return check();
  } catch (thrown) {
    throw within('messages', within(at, thrown));
  }
}

function textOnly({ role, parts }: PageMessage): ChatMessageRequest['earlier'] {
  const texts = parts.flatMap(({ type, text }) =>
    type === 'text' && typeof text === 'string' ? [text] : [],
  );
  const content = texts.join('\n\n');
  return content.trim() ? [{ role, content }] : [];
}

function userMessage({ parts }: PageMessage): ChatMessageRequest['message'] {
  const content = field('parts', () => list(userPart)(parts)).filter((part) => part !== undefined);
  if (content.length === 0) throw new Invalid('has no text and no file');
  return { role: 'user', content };
}

const answerIn: Check<{ runId: string; decision: ChatResumeRequest['decisions'][number] } | undefined> = (
  part,
) => {
  const { state, approval } = record(part);
  if (state !== 'approval-responded') return undefined;
  return field('approval', () => {
    const given = record(approval);
    const { runId, id } = field('id', () => approvalTarget(given.id));
    if (field('approved', () => boolean(given.approved)))
      return { runId, decision: { id, action: 'approve' } };
    const reason = given.reason == null ? undefined : field('reason', () => string(given.reason));
    return { runId, decision: { id, action: 'deny', ...(reason && { reason }) } };
  });
};

function resumption({
  id,
  parts,
}: PageMessage): Pick<ChatResumeRequest, 'runId' | 'decisions' | 'messageId'> {
  const answers = field('parts', () => list(answerIn)(parts)).filter((answer) => answer !== undefined);
  const runId = answers[0]?.runId;
  if (runId === undefined)
    throw new Invalid("is the assistant's, and answers no approval. A browser cannot supply a tool's result");
  if (answers.some((answer) => answer.runId !== runId)) throw new Invalid('answers more than one run');
  const messageId = field('id', () => identifier(id));
  return { runId, decisions: answers.map(({ decision }) => decision), messageId };
}

export const chatRequest: Check<ChatRequest> = (value) => {
  const { id, trigger = 'submit-message', messageId, messages: given, ...extra } = record(value);
  const base = {
    chatId: field('id', () => identifier(id)),
    trigger: field('trigger', () => triggers(trigger)),
    extra: extra as JsonObject,
  };
  const named = messageId == null ? undefined : field('messageId', () => identifier(messageId));
  const messages = field('messages', () => pageMessages(given));

  // An approval can be answered in a message that is no longer the last.
  const answered = messages.findLastIndex((each) => named && each.id === named && each.role === 'assistant');
  const at = answered === -1 ? messages.length - 1 : answered;
  const subject = messages[at]!;
  if (subject.role === 'assistant')
    return { ...base, kind: 'resume', ...inMessage(at, () => resumption(subject)) };
  const message = inMessage(at, () => userMessage(subject));
  return {
    ...base,
    kind: 'message',
    message,
    earlier: messages.slice(0, at).flatMap(textOnly),
    replaces: named,
  };
};
