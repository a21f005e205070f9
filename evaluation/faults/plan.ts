import { WINDOWS, type Window } from './protocol.js';
import type { Random } from './support.js';

export interface Size {
  readonly runs: number;
  /** SIGKILLs and SIGTERMs together. */
  readonly signals: number;
  /** Where each freeze is aimed, if anywhere. */
  readonly freezes: readonly (Window | undefined)[];
  readonly restarts: number;
}

export const FULL: Size = {
  runs: 1000,
  signals: 100,
  freezes: ['between intent and payment', 'writing the intent', 'during a model request', undefined],
  restarts: 3,
};
export const SHORT: Size = { runs: 120, signals: 13, freezes: ['between intent and payment'], restarts: 1 };

export interface Fault {
  readonly kind: 'SIGKILL' | 'SIGTERM' | 'SIGSTOP' | 'restart';
  /** Which of the three replicas. */
  readonly victim: number;
  /** Without a window, it lands `delayMs` after the victim has begun its orders. */
  readonly window: Window | undefined;
  readonly delayMs: number;
  /** A drain with none cuts its steps short. */
  readonly graceMs: number;
}

/** A SIGKILL is aimed at each window, so that none is missed. Half of the other signals are aimed, at any. */
export function planFaults(size: Size, hasServer: boolean, random: Random): Fault[] {
  const fault = (kind: Fault['kind'], window?: Window): Fault => ({
    kind,
    window,
    victim: random(3),
    delayMs: random(120),
    graceMs: random(2) * 5000,
  });
  const faults = [
    ...WINDOWS.map((window) => fault('SIGKILL', window)),
    ...Array.from({ length: size.signals - WINDOWS.length }, (_, at) =>
      fault(at % 2 ? 'SIGKILL' : 'SIGTERM', WINDOWS[random(WINDOWS.length * 2)]),
    ),
    ...size.freezes.map((window) => fault('SIGSTOP', window)),
    ...Array.from({ length: hasServer ? size.restarts : 0 }, () =>
      fault('restart', 'between payment and reply'),
    ),
  ];
  return faults
    .map((each) => ({ each, place: random(2 ** 30) }))
    .sort((a, b) => a.place - b.place)
    .map(({ each }) => each);
}
