import {
  anything,
  boolean,
  field,
  Invalid,
  list,
  oneOf,
  read,
  record,
  shape,
  string,
  within,
  type Check,
} from '../runtime/check.js';
import { clip } from '../runtime/clip.js';
import { AiError } from '../runtime/errors.js';
import { boundedJson } from '../runtime/json.js';
import { MAX_SAFE_MESSAGE } from '../tools/outcome.js';
import type { RunState } from './run-state.js';
import { answerCall, failure, type Call, type CallResult } from './turn.js';

/** A decision as a run applies it. */
export interface Ruling {
  readonly id: string;
  readonly action: 'approve' | 'deny' | 'result';
  readonly result: CallResult | undefined;
}

const base = { id: string, action: oneOf('approve', 'deny', 'result') };
const approval = shape(base);
const denial = shape(base, { reason: string });
const supply = shape({ ...base, value: anything }, { isError: boolean });

export function readDecisions(decisions: unknown, maxResultBytes: number): Ruling[] {
  const ruling: Check<Ruling> = (given) => {
    const { action } = record(given);
    if (action === 'deny') {
      const { id, reason = '' } = denial(given);
      return {
        id,
        action,
        result: failure(`Denied: ${clip(reason, MAX_SAFE_MESSAGE) || 'this call was not approved.'}`),
      };
    }
    if (action !== 'result') return { ...approval(given), result: undefined };
    const { id, value, isError } = supply(given);
    return {
      id,
      action,
      result: {
        content: field('value', () => boundedJson(value, maxResultBytes)),
        ...(isError && { isError }),
      },
    };
  };
  return read(list(ruling), decisions ?? [], 'decisions', 'invalid_request');
}

export const alreadyDecided = (): AiError =>
  new AiError(
    'conflict',
    'The run has been resumed already, or is not waiting for these decisions. A decision is final.',
  );

/** Applies one decision to each pending call, or throws. Returns the calls that were denied. */
export function applyDecisions(state: RunState, rulings: readonly Ruling[]): Call[] {
  if (rulings.some(({ id }) => state.decided.includes(id))) throw alreadyDecided();
  const waiting = new Map(
    state.turn?.calls.filter((call) => call.status === 'deferred').map((call) => [call.id, call]),
  );
  const denied: Call[] = [];

  function apply(): void {
    for (const [at, { id, action, result }] of rulings.entries()) {
      const call = waiting.get(id);
      if (!call) throw within(at, new Invalid('names no pending call, or one that is decided twice'));
      // It was approved, and has paused again because its tool has become external.
      if (action === 'approve' && call.approved) throw alreadyDecided();
      const accepts = call.mode === 'external' ? 'result' : 'approve';
      if (action !== 'deny' && action !== accepts)
        throw within(at, new Invalid(`must have the action '${accepts}' or 'deny' for this call`));
      waiting.delete(id);
      state.decided.push(id);
      call.status = 'open';
      if (action === 'approve') call.approved = true;
      else if (action === 'result') call.supplied = result!;
      else {
        answerCall(call, result!);
        denied.push(call);
      }
    }
    if (waiting.size > 0)
      throw new Invalid(`lacks one for each of the pending calls ${[...waiting.keys()].join(', ')}`);
  }

  read(apply, undefined, 'decisions', 'invalid_request');
  return denied;
}
