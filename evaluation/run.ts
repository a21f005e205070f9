import { createOpenAICompatibleProvider } from 'sluice-ai';
import { createStructuredClient, StructuredResponseError } from 'sluice-ai/structured';
import { createScriptedServer } from 'sluice-ai/testing';
import { CHECKS, type SentMessage } from './checks.js';
import { Answer, type Case, type Fixture, type Group } from './fixture.js';
import { messagesOf } from './prompt.js';

/** A live model behind a Chat Completions endpoint. */
export interface Endpoint {
  readonly baseUrl: string;
  readonly model: string;
  readonly apiKey: string | null;
}

export interface GroupReport {
  passed: number;
  total: number;
  skipped: number;
  /** How many cases reached each verdict. */
  readonly verdicts: Record<string, number>;
  readonly mismatches: { id: string; expected: string; actual: string }[];
}

export interface Report {
  readonly model: string;
  readonly settings: typeof SETTINGS;
  readonly groups: Record<string, GroupReport>;
}

const SETTINGS = { temperature: 0, maxTokens: 1024, timeoutMs: 120_000 };

/** The verdicts that need no faulty reply. A live model cannot be made to give one, so it skips the rest. */
const LIVE_VERDICTS = new Set(['accepted', 'cited', 'answered', 'abstained', 'quoted', 'escaped']);

/** Runs every case through the structured client: on scripted replies, or else on a live model. */
export async function evaluate(fixture: Fixture, live: Endpoint | undefined): Promise<Report> {
  await using server = live ? undefined : await createScriptedServer();
  const endpoint = live ?? { baseUrl: server!.baseUrl, model: 'deterministic-fixture-v1', apiKey: null };
  let sent: SentMessage[] = [];
  await using provider = createOpenAICompatibleProvider({
    ...endpoint,
    fetch: async (url, init) => {
      ({ messages: sent } = (await new Response(init?.body).json()) as { messages: SentMessage[] });
      return fetch(url, init);
    },
  });
  const client = createStructuredClient({ provider });

  async function verdictOf(group: Group, given: Case): Promise<string> {
    const { reply, finishReason = 'stop' } = given;
    server?.enqueue({ text: typeof reply === 'string' ? reply : JSON.stringify(reply), finishReason });
    const schema = given.schema ? fixture.schemas[given.schema]! : Answer;
    try {
      const { data } = await client.generate(messagesOf(given, fixture), { schema }, SETTINGS);
      // `data` describes the scripted reply, which a live model need not repeat.
      return CHECKS[group]({ sent, data }, live ? { ...given, data: undefined } : given, fixture);
    } catch (thrown) {
      if (thrown instanceof StructuredResponseError) return thrown.code;
      throw thrown;
    }
  }

  const groups: Report['groups'] = {};
  for (const group of Object.keys(CHECKS) as Group[]) {
    const all = fixture.cases[group];
    const cases = all.filter(({ expected }) => !live || LIVE_VERDICTS.has(expected));
    const report: GroupReport = {
      passed: 0,
      total: cases.length,
      skipped: all.length - cases.length,
      verdicts: {},
      mismatches: [],
    };
    for (const given of cases) {
      const actual = await verdictOf(group, given);
      report.verdicts[actual] = (report.verdicts[actual] ?? 0) + 1;
      if (actual === given.expected) report.passed++;
      else report.mismatches.push({ id: given.id, expected: given.expected, actual });
    }
    groups[group] = report;
  }
  return { model: endpoint.model, settings: SETTINGS, groups };
}
