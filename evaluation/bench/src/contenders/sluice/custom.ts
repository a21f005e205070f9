import { defineProvider, type Provider } from 'sluice-ai';
import { createEngine, questionIn } from '../../work/engine.js';
import type { Operation, Setup } from '../contender.js';
import { callOn, streamOn } from './calls.js';

function define(setup: Setup): Provider {
  const engine = createEngine(setup);
  return setup.own(
    defineProvider({
      name: 'engine',
      send: ({ messages, stream }) => engine[stream ? 'stream' : 'generate'](questionIn(messages)),
    }),
  );
}

export const customCall = (setup: Setup): Operation => callOn(define(setup), setup);
export const customStream = (setup: Setup): Operation => streamOn(define(setup), setup);
