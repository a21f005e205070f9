import type { AnyEventObject, AnyMachineSnapshot } from 'xstate';
import { MAX_DELAY_MS } from '../../runtime/clock.js';
import { ignore } from '../../runtime/isolate.js';
import type { Model, Step } from '../paths/index.js';
import type { Trial } from './trial.js';

/** A call at which the code under test can be made to wait, and the actor that waits with it. */
export interface WaitingPoint {
  readonly label: string;
  readonly first: boolean;
  readonly snapshot: AnyMachineSnapshot;
  /** What brought the actor there. */
  readonly events: readonly AnyEventObject[];
  /** What becomes of a stream's first output: it is kept, passed to the caller, or all that was wanted. */
  readonly output: 'none' | 'kept' | 'passed' | 'enough';
}

export interface Facts {
  readonly phase: 'new' | 'waiting' | 'streaming' | 'cancelling' | 'over';
  readonly cause?: 'early-abort' | 'answer' | 'break' | 'abort' | 'deadline' | 'close' | 'leave';
}

type Steps = Record<string, Step<Facts, Trial>>;

const step = (
  from: readonly Facts['phase'][],
  gives: Facts,
  events: readonly AnyEventObject[],
  run: (trial: Trial) => unknown,
): Step<Facts, Trial> => ({
  when: ({ phase }) => from.includes(phase),
  gives: () => gives,
  events: () => events,
  run,
});

const failure = (type: string): AnyEventObject => ({ type, failure: { code: 'any', effect: 'unknown' } });
const answer = ({ outside }: Trial): void => outside.held!.end('answered');
const breakOff = ({ outside }: Trial): void => outside.held!.end('broken');
const begin = ({ outside }: Trial): void => outside.held!.begin();

function interruptions(phase: Facts['phase'], after: readonly AnyEventObject[]): Steps {
  const interrupt = (cause: NonNullable<Facts['cause']>, type: string, run: (trial: Trial) => unknown) =>
    step(['waiting', 'streaming'], { phase, cause }, [failure(type), ...after], run);
  return {
    'the caller aborts': interrupt('abort', 'cancel', ({ caller }) => caller.abort()),
    'the deadline passes': interrupt('deadline', 'timeout', ({ clock }) => clock.increment(MAX_DELAY_MS)),
    'the registry closes': interrupt('close', 'cancel', ({ registry }) => {
      registry.close({ graceMs: 0 }).catch(ignore);
    }),
  };
}

function requestSteps({ output }: WaitingPoint): Steps {
  const failed = failure('transport.failed');
  const leave = (run: (trial: Trial) => void): Step<Facts, Trial> =>
    step(
      ['waiting'],
      { phase: 'over', cause: 'leave' },
      [{ type: 'output' }, failure('cancel'), failed],
      run,
    );
  const common = {
    ...interruptions('over', [failed]),
    'the connection breaks': step(['waiting'], { phase: 'over', cause: 'break' }, [failed], breakOff),
  };
  if (output === 'enough')
    return { ...common, 'the first output arrives, and no more is read': leave(begin) };
  return {
    ...common,
    'the reply ends': step(
      ['waiting', 'streaming'],
      { phase: 'over', cause: 'answer' },
      [{ type: 'transport.succeeded' }],
      answer,
    ),
    ...(output !== 'none' && {
      'the first output arrives': step(['waiting'], { phase: 'streaming' }, [{ type: 'output' }], begin),
    }),
    ...(output === 'passed' && {
      'the caller stops reading at the first output': leave((trial) => {
        trial.caller.leaveAtNextChunk();
        begin(trial);
      }),
    }),
  };
}

function toolSteps({ snapshot }: WaitingPoint): Steps {
  // No way through the chart has more steps than the chart has states.
  const rest = Object.keys(snapshot.machine.states).map(() => ({ type: 'step.passed' }));
  const threw = [{ type: 'step.threw' }, ...rest];
  return {
    ...interruptions('cancelling', []),
    'the service answers': step(['waiting'], { phase: 'over', cause: 'answer' }, rest, answer),
    'the connection breaks': step(['waiting'], { phase: 'over', cause: 'break' }, threw, breakOff),
    'the service answers late': step(['cancelling'], { phase: 'over' }, threw, async (trial) => {
      // A client that hangs up must be heard before the answer goes out.
      await trial.rest();
      answer(trial);
    }),
  };
}

/** The real chart of the actor at a waiting point, and all that can happen to it there. */
export function modelAt(point: WaitingPoint): Model<Facts, Trial> {
  const { label, first, snapshot, events } = point;
  const early = step(['new'], { phase: 'over', cause: 'early-abort' }, [failure('cancel')], (trial) => {
    trial.caller.abort();
    trial.call();
  });
  return {
    machine: snapshot.machine,
    input: () => snapshot.context,
    facts: { phase: 'new' },
    steps: {
      [`it waits for ${label}`]: step(['new'], { phase: 'waiting' }, events, (trial) => trial.reach()),
      ...(snapshot.machine.id === 'tool' ? toolSteps(point) : requestSteps(point)),
      ...(first && { 'it is called with an aborted signal': early }),
    },
  };
}
