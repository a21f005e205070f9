import { useChat } from '@ai-sdk/react';
import {
  DefaultChatTransport,
  lastAssistantMessageIsCompleteWithApprovalResponses,
  type UIMessage,
} from 'ai';
import { useEffect, useState } from 'react';
import { createRoot } from 'react-dom/client';
import type { About, Overview } from '../api.js';
import { Conversation } from './conversation.js';
import { Budget, Refunds, Ticket, type TicketMessage } from './panels.js';

/** The transcript is kept here for display. The server never believes it. */
interface SavedChat {
  readonly id: string;
  readonly messages: UIMessage[];
}

const newChat = (): SavedChat => ({ id: crypto.randomUUID(), messages: [] });
const savedChat = (tenant: string): SavedChat =>
  JSON.parse(localStorage.getItem(tenant) ?? 'null') ?? newChat();

function Desk({ tenant, saved }: { tenant: string; saved: SavedChat }) {
  const { id } = saved;
  const headers = { 'x-demo-tenant': tenant };
  const [overview, setOverview] = useState<Overview>();
  const [refreshes, setRefreshes] = useState(0);
  const refresh = () => setRefreshes((count) => count + 1);

  const chat = useChat({
    ...saved,
    transport: new DefaultChatTransport({
      headers,
      prepareSendMessagesRequest: ({ requestMetadata, messages, trigger, messageId }) =>
        requestMetadata === 'go-on'
          ? { api: `/api/go-on?id=${id}`, body: {} }
          : { body: { id, trigger, messageId, messages: messages.slice(-1) } },
    }),
    sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses,
    onFinish({ messages }) {
      localStorage.setItem(tenant, JSON.stringify({ id, messages }));
      refresh();
    },
  });
  const ticket = useChat<TicketMessage>({
    transport: new DefaultChatTransport({ api: `/api/ticket?id=${id}`, headers }),
    onFinish: refresh,
  });

  useEffect(() => {
    const controller = new AbortController();
    const load = () =>
      void fetch(`/api/overview?id=${id}`, { headers, signal: controller.signal })
        .then((response) => response.json())
        .then(setOverview, () => {}); // The server may be restarting.
    const timer = setInterval(load, 2000);
    load();
    return () => {
      clearInterval(timer);
      controller.abort();
    };
  }, [refreshes]);

  const reconcile = (executionId: string) =>
    void fetch(`/api/reconcile?id=${executionId}`, { method: 'POST', headers }).finally(refresh);
  const canGoOn =
    overview?.waiting === 'suspended' ||
    overview?.waiting === 'abandoned' ||
    (overview?.waiting === 'uncertain' && overview.uncertain.length === 0);

  return (
    <main>
      <Conversation chat={chat} tenant={tenant} canGoOn={canGoOn} />
      <aside>
        {overview && <Budget {...overview.budget} />}
        <Ticket ticket={ticket} disabled={chat.messages.length === 0} />
        {overview && <Refunds {...overview} onReconcile={reconcile} />}
      </aside>
    </main>
  );
}

function App({ tenants, modelName }: About) {
  const [{ tenant, saved }, setSession] = useState({
    tenant: tenants[0]!.id,
    saved: savedChat(tenants[0]!.id),
  });
  return (
    <>
      <header>
        <h1>Support desk</h1>
        <span className="tag">{modelName}</span>
        <label>
          Stand-in sign-in
          <select
            value={tenant}
            onChange={({ target }) => setSession({ tenant: target.value, saved: savedChat(target.value) })}
          >
            {tenants.map(({ id, name }) => (
              <option key={id} value={id}>
                {name}
              </option>
            ))}
          </select>
        </label>
        <button onClick={() => setSession({ tenant, saved: newChat() })}>New chat</button>
        <a href="/inspector" target="_blank" rel="noreferrer">
          Inspector
        </a>
      </header>
      <Desk key={saved.id} tenant={tenant} saved={saved} />
    </>
  );
}

void fetch('/about.json')
  .then((response) => response.json())
  .then((about: About) => createRoot(document.getElementById('root')!).render(<App {...about} />));
