import { boolean, Invalid, list, oneOf, shape } from '../runtime/check.js';

export const INPUT_KINDS = ['text', 'file', 'json', 'image', 'pdf', 'audio', 'video'] as const;

/** The kinds of content that a caller can send. */
export type InputKind = (typeof INPUT_KINDS)[number];

/** The kinds that reach the model as text, and so need nothing of a provider. */
export const TEXT_KINDS: readonly InputKind[] = ['text', 'file', 'json'];

/** What a provider declares that it can do. What is absent is unknown, and is not relied on. */
export interface Capabilities {
  /** It reports token counts. */
  readonly usage?: boolean;
  /** It takes tool definitions and returns calls. */
  readonly tools?: boolean;
  /** It can hold its output to a JSON Schema. */
  readonly jsonOutput?: boolean;
  readonly inputs?: readonly InputKind[];
  /** Each dispatch is one request with no side effect, so a ledger sees all that is billed. */
  readonly singleAttempt?: boolean;
}

const FLAGS = ['usage', 'tools', 'jsonOutput', 'singleAttempt'] as const;

/** A capability that `registry.get` can require: a flag, or a kind of input. */
export type Capability = (typeof FLAGS)[number] | InputKind;

export const capability = oneOf<Capability>(...FLAGS, ...INPUT_KINDS);
export const inputKinds = list(oneOf(...INPUT_KINDS));
export const capabilities = shape(
  {},
  { usage: boolean, tools: boolean, jsonOutput: boolean, singleAttempt: boolean, inputs: inputKinds },
);

export const supports = (declared: Capabilities, wanted: Capability): boolean =>
  (declared.inputs ?? TEXT_KINDS).includes(wanted as InputKind) ||
  declared[wanted as (typeof FLAGS)[number]] === true;

/** What all of these can do. A flag that one denies is false; one that any leaves out is unknown. */
export function sharedCapabilities(all: readonly Capabilities[]): Capabilities {
  const shared: { -readonly [K in keyof Capabilities]: Capabilities[K] } = {};
  for (const flag of FLAGS) {
    if (all.every((each) => each[flag] === true)) shared[flag] = true;
    else if (all.some((each) => each[flag] === false)) shared[flag] = false;
  }
  if (all.some((each) => each.inputs)) {
    shared.inputs = Object.freeze(INPUT_KINDS.filter((kind) => all.every((each) => supports(each, kind))));
  }
  return Object.freeze(shared);
}

/** A protocol's capabilities, less those that the host says its model lacks. */
export function narrowed(full: Capabilities, wanted: Capabilities = {}): Capabilities {
  const claimed = [...FLAGS.filter((flag) => wanted[flag]), ...(wanted.inputs ?? [])];
  const beyond = claimed.find((each) => !supports(full, each));
  if (beyond) throw new Invalid(`can only narrow what the protocol has, and it lacks '${beyond}'`);
  return { ...full, ...wanted };
}
