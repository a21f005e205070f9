import { isStreamed, type Protocol, type Workload } from './workload.js';

export const apiKey = 'bench-key-0123456789abcdef';
export const maxTokens = 1024;
const models: Record<Protocol, string> = {
  'openai-chat': 'gpt-4.1-mini',
  'openai-responses': 'gpt-4.1-mini',
  anthropic: 'claude-haiku-4-5',
  gemini: 'gemini-2.5-flash',
};

/** Gemini 2.5 cannot call tools while its answer is held to a schema, and `ai` would ask it in another way. */
export function modelFor(protocol: Protocol, { steps, document }: Workload): string {
  return protocol === 'gemini' && steps && document ? 'gemini-3-flash-preview' : models[protocol];
}

/** The URL that a protocol's paths hang under, version included. */
export function baseUrl(origin: string, protocol: Protocol): string {
  return `${origin}/${protocol === 'gemini' ? 'v1beta' : 'v1'}`;
}

/** The path that a protocol posts to. */
export function endpoint(protocol: Protocol, workload: Workload): string {
  const method = isStreamed(workload) ? 'streamGenerateContent?alt=sse' : 'generateContent';
  const paths: Record<Protocol, string> = {
    'openai-chat': 'chat/completions',
    'openai-responses': 'responses',
    anthropic: 'messages',
    gemini: `models/${modelFor(protocol, workload)}:${method}`,
  };
  return `${baseUrl('', protocol)}/${paths[protocol]}`;
}

// Some need JSON escapes and some are outside Latin-1, as in real answers: both slow a parser down.
const tokens = (
  ' The| gate| opens| when| water| reaches| the| upper| mark|,| and| a| keeper| records| each| level| in| her' +
  '| log|.| Down|stream| of| it| flow| is| measured| twice| daily| at| 14|:|30| to| within| 2|%| because' +
  '| sediment|ation| changes| that| channel|.\n\n| "|high|"| café| —| it’s| **|never|**| for| long'
).split('|');

/** Numbers below 2^31, the same in every process for one seed. */
export function generator(seed: number): () => number {
  let state = seed * 7919;
  return () => (state = (state * 48_271) % 0x7fff_ffff);
}

const cjkTokens = (
  '水位|が|上の|印|に達する|と|、|水門|は|開き|ます|。|管理员|每天|两次|记录|下游|的|流量|，|因为|泥沙|会改变|河道' +
  '|。\n\n|「|高潮|」|수문|은| 천천히| 열립니다|14|時|🌊'
).split('|');

function pick(from: readonly string[], length: number, seed: number): string[] {
  const next = generator(seed);
  return Array.from({ length }, () => from[next() % from.length]!);
}

export const prose = (length: number, seed: number): string[] => pick(tokens, length, seed);
export const cjkProse = (length: number, seed: number): string[] => pick(cjkTokens, length, seed);

export interface Turn {
  readonly role: 'user' | 'assistant';
  readonly content: string;
}

/** A conversation that ends on the user's question. */
export interface Prompt {
  readonly history: readonly Turn[];
  readonly question: string;
  readonly image: Buffer | undefined;
}

export function prompt({ messages = 1, imageBytes }: Workload): Prompt {
  const history = Array.from({ length: messages - 1 }, (_, index): Turn => {
    // It opens with the user whatever its length, so an even one has two user turns at its end.
    const role = index % 2 === 0 ? 'user' : 'assistant';
    return {
      role,
      content: prose(role === 'user' ? 30 : 120, index + 3)
        .join('')
        .trim(),
    };
  });
  return {
    history,
    question: prose(30, 2).join('').trim(),
    image: imageBytes === undefined ? undefined : png(imageBytes),
  };
}

/** A PNG signature followed by noise, which is what compressed pixels look like to a client. */
function png(bytes: number): Buffer {
  const image = Buffer.from(new Uint8Array(bytes).map(generator(1)).buffer);
  image.write('89504e470d0a1a0a', 'hex');
  return image;
}
