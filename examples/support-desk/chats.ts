// What the model sees of a chat is kept here. The browser's copy is only for display.
import type { Message } from 'sluice-ai';
import type { RunContext } from 'sluice-ai/agent';
import type { Principal } from 'sluice-ai/tools';
import { db } from './database.js';

export interface Chat {
  readonly history: Message[];
  /** The chat's run, from its first step until it is known to have ended. */
  readonly runId?: string | undefined;
}

export async function loadChat({ tenant, subject }: Principal, id: string): Promise<Chat> {
  const sql = 'SELECT chat FROM desk_chats WHERE tenant = $1 AND subject = $2 AND id = $3';
  const [row] = await db.query<{ chat: string }>(sql, tenant, subject, id);
  return row ? JSON.parse(row.chat) : { history: [] };
}

export async function saveChat({ tenant, subject }: Principal, id: string, chat: Chat): Promise<void> {
  const sql = `INSERT INTO desk_chats VALUES ($1, $2, $3, $4)
    ON CONFLICT (tenant, subject, id) DO UPDATE SET chat = excluded.chat`;
  await db.query(sql, tenant, subject, id, JSON.stringify(chat));
}

/** What each run is told of its chat. */
export interface ChatDeps {
  readonly chatId: string;
}

/** The store forgets a conversation when its run ends, so a chat that is saved only afterwards can be lost to a crash. */
export async function saveProgress(context: RunContext<ChatDeps>, answer?: string): Promise<void> {
  const { principal, deps, history, runId, step } = context;
  // A run that stalled can wake after another replica has finished it, and the chat has moved on.
  const isStarting = step === 1 && answer === undefined;
  if (!isStarting && (await loadChat(principal!, deps.chatId)).runId !== runId) return;
  const added: Message[] = answer === undefined ? [] : [{ role: 'assistant', content: answer }];
  await saveChat(principal!, deps.chatId, { history: [...history, ...added], runId });
}
