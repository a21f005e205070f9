import { AiError } from 'sluice-ai';
import { ToolRefusal } from 'sluice-ai/tools';

export const DEADLINE_MS = 1000;

const STATES = {
  validate: 'validating',
  authorize: 'authorizing',
  reauthorize: 'reauthorizing',
  intent: 'journaling',
  handler: 'active',
  record: 'recording',
};

/**
 * What can happen to one execution, and what its user should then see. `running` is the callback or the write
 * that has not ended, `known` an outcome that waits for the journal, and `row` what the journal says.
 */
export function toolSteps({ sideEffect, privileged, journaled, inRun }) {
  const line = [
    'validate',
    'authorize',
    privileged && 'reauthorize',
    journaled && 'intent',
    'handler',
  ].filter(Boolean);
  const begin = (facts, work) => ({ state: STATES[work], running: work, begun: [...facts.begun, work] });
  const next = (facts) => begin(facts, line[line.indexOf(facts.running) + 1]);
  const end = (outcome) => ({
    state: outcome === 'uncertain' ? 'uncertain' : 'settled',
    outcome,
    running: null,
  });
  const handled = (facts, outcome) =>
    journaled ? { ...begin(facts, 'record'), known: outcome } : end(outcome);

  const submission = (event, gives, run) => ({
    when: (facts) => !facts.submitted,
    gives: (facts) => ({ submitted: true, ...gives(facts) }),
    events: () => (event ? [{ type: event }] : []),
    run,
  });

  function interrupted(facts, code) {
    if (facts.outcome) return {};
    if (!facts.running) return { ...end('cancelled'), code };
    const mayHaveActed = facts.running === 'handler' && sideEffect;
    const outcome = facts.known ?? (mayHaveActed ? 'uncertain' : 'cancelled');
    return {
      state: 'cancelling',
      outcome,
      aborted: true,
      ...(outcome !== 'succeeded' && { code }),
      ...(mayHaveActed && journaled && { row: 'uncertain' }),
    };
  }
  const isAlive = (facts) => facts.submitted && (!facts.outcome || facts.running);
  const interruption = (type, code, run) => ({
    when: (facts) => isAlive(facts) && !facts.interruptions.includes(code),
    gives: (facts) => ({
      interruptions: [...facts.interruptions, code].toSorted((a, b) => a.localeCompare(b)),
      ...interrupted(facts, code),
    }),
    events: () => [{ type }],
    run,
  });
  const closing = (owner, possible) => {
    const step = interruption('cancel', 'closed', (rig) => rig.close(rig[owner]));
    return { ...step, when: (facts) => step.when(facts) && possible(facts) };
  };

  /** The end of the running work. Once the caller has an outcome, it only frees the slot, and gives `late`. */
  const ending = (work, result, run, gives, late = () => ({})) => ({
    when: (facts) => facts.running === work,
    gives: (facts) => ({
      ...(facts.outcome ? { ...end(facts.outcome), ...late(facts) } : gives(facts)),
      ...(result === 'threw' && {
        observed: [...facts.observed, work === 'intent' || work === 'record' ? 'journal' : work],
      }),
    }),
    events: () => [{ type: `step.${result}` }],
    run: (rig) => run(rig.works[work], rig),
  });
  const answers = (value) => (work) => work.resolve(value);
  const rejects = (error) => (work) => work.reject(error);
  const breaks = rejects(new Error('It broke.'));
  const storeFails = rejects(new AiError('store_failed', 'The disk is full.'));
  const evidence = (state) => () => (journaled ? { evidence: state } : {});
  const recorded = ({ known }) => ({ row: known === 'failed' ? 'void' : known });

  async function repeat(work, rig) {
    await rig.writePrior();
    work.resolve();
  }
  function needApproval(work, rig) {
    rig.mode = 'requires-approval';
    work.resolve(true);
  }

  return {
    'it is submitted': submission(
      'slot.granted',
      (facts) => begin(facts, 'validate'),
      (rig) => rig.submit(0),
    ),
    'it is submitted behind another': submission(
      undefined,
      () => ({ ahead: 1 }),
      (rig) => rig.submit(1),
    ),
    'it is submitted to a full queue': submission(
      'slot.refused',
      () => ({ ...end('overloaded'), ahead: 2 }),
      (rig) => rig.submit(2),
    ),
    'the slot comes free': {
      when: (facts) => facts.ahead === 1,
      gives: (facts) => ({ ahead: 0, ...(!facts.outcome && begin(facts, 'validate')) }),
      events: () => [{ type: 'slot.granted' }],
      run: ({ blocker }) => blocker.resolve(),
    },

    'the caller aborts': interruption('cancel', 'cancelled', ({ aborter }) => aborter.abort()),
    'the deadline passes': interruption('timeout', 'timeout', ({ clock }) => clock.increment(DEADLINE_MS)),
    'the session closes': closing('session', () => !inRun),
    'the executor closes': closing('executor', (facts) => facts.ahead === 0),

    'the arguments are valid': ending('validate', 'passed', answers({ value: {} }), next),
    'the arguments are invalid': ending(
      'validate',
      'refused',
      answers({ issues: [{ message: 'No.' }] }),
      () => end('invalid'),
    ),
    'the validator throws': ending('validate', 'threw', breaks, () => end('failed')),

    'authorize allows it': ending('authorize', 'passed', answers(true), next),
    'authorize denies it': ending('authorize', 'refused', answers(false), () => end('denied')),
    'authorize throws': ending('authorize', 'threw', breaks, () => end('failed')),
    'it needs an approval': ending('authorize', 'undecided', needApproval, () =>
      end(inRun ? 'deferred' : 'denied'),
    ),

    'reauthorize allows it': ending('reauthorize', 'passed', answers(true), next),
    'reauthorize denies it': ending('reauthorize', 'refused', answers(false), () => end('denied')),
    'reauthorize throws': ending('reauthorize', 'threw', breaks, () => end('failed')),

    'the intent is written': ending(
      'intent',
      'passed',
      answers(),
      (facts) => ({ ...next(facts), row: 'running' }),
      () => ({ row: 'void' }),
    ),
    'the intent cannot be written': ending('intent', 'threw', storeFails, () => ({
      ...end('failed'),
      code: 'store_failed',
    })),
    ...(inRun && {
      'its key has been used': ending('intent', 'repeated', repeat, () => ({
        ...end('uncertain'),
        repeated: true,
      })),
    }),

    'the handler returns': ending(
      'handler',
      'passed',
      answers('done'),
      (facts) => handled(facts, 'succeeded'),
      evidence('succeeded'),
    ),
    'the handler refuses': ending(
      'handler',
      'refused',
      rejects(new ToolRefusal('No funds.')),
      (facts) => ({ ...handled(facts, 'failed'), message: 'No funds.' }),
      evidence('void'),
    ),
    'the handler throws': ending('handler', 'threw', breaks, (facts) =>
      handled(facts, sideEffect ? 'uncertain' : 'failed'),
    ),

    'the outcome is written': ending(
      'record',
      'passed',
      answers(),
      (facts) => ({ ...end(facts.known), ...recorded(facts) }),
      recorded,
    ),
    'the outcome cannot be written': ending('record', 'threw', storeFails, (facts) => end(facts.known)),
  };
}
