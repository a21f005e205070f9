import { expect, test } from 'vitest';
import { createActor } from 'xstate';
import { memoized } from '../../src/runtime/memoized.js';
import { mapValues } from '../../src/schema/keywords.js';
import { CHARTS } from './charts.js';
import { Coverage, transitionsUnder } from './coverage.js';

const FACTS = { id: 'task-1', attempts: 1, waitedMs: 2, failures: 3, cooldownMs: 4 };
const PAYLOAD = { failure: { code: 'timeout' }, error: 'thrown', delayMs: 5, nowMs: 6 };

/** A chart whose guards answer as they are told, and whose commands only say that they ran. */
function puppetOf(machine) {
  const { guards, actions } = machine.implementations;
  const coverage = new Coverage();
  let heard;
  let answers;
  const hear = (name, { context, event }, params) => heard.push({ name, context, event, params });
  const chart = machine.provide({
    guards: mapValues(guards, (_, name) => (args, params) => {
      hear(name, args, params);
      return answers.given[answers.asked++] ?? false;
    }),
    actions: mapValues(actions, (action, name) =>
      'resolve' in action ? action : (args, params) => hear(name, args, params),
    ),
  });

  /** All that guards, actions, a subscriber and an inspector hear of one event, in order. */
  function play(logic, value, type, given) {
    heard = [];
    answers = { given, asked: 0 };
    const inspect = ({ actorRef, rootId, ...inspected }) => {
      coverage.observe(inspected);
      heard.push({ ...inspected, isOfTheActor: actorRef.sessionId === rootId });
    };
    const start = value ? { snapshot: chart.resolveState({ value, context: FACTS }) } : { input: FACTS };
    const actor = createActor(logic, { ...start, inspect });
    actor.subscribe({ next: (next) => heard.push({ next }), error: (error) => heard.push({ error }) });
    actor.start().send({ type, ...PAYLOAD });
    actor.stop();
    return { heard, asked: answers.asked };
  }
  return { chart, play, coverage };
}

test.each(CHARTS)(
  'the $name chart does the same memoized as under XState alone, for each state, event and answer of its guards',
  ({ machine }) => {
    const { chart, play, coverage } = puppetOf(machine);
    function compare(value, type, given = []) {
      const expected = play(chart, value, type, given);
      expect(play(memoized(chart), value, type, given)).toEqual(expected);
      if (expected.asked <= given.length) return;
      for (const answer of [true, false]) compare(value, type, [...given, answer]);
    }

    const types = [...chart.events, 'xstate.done.actor.*', 'xstate.error.actor.*', 'unheard'];
    const states = Object.values(chart.states).filter(({ type }) => type !== 'final');
    for (const value of [undefined, ...states.map(({ key }) => key)]) {
      for (const type of types) compare(value, type.replace('*', 'other'));
    }
    expect(coverage.missed(chart)).toEqual([]);
  },
);

// A function there would be called once, with no context, and its answer kept. One payload cannot show that.
test.each(CHARTS)(
  'the $name chart names its guards and actions, and computes no params or output',
  ({ machine }) => {
    const nodes = [machine.root, ...Object.values(machine.states)];
    const uses = [
      ...nodes.flatMap(({ entry, exit, output }) => [...entry, ...exit, output]),
      ...transitionsUnder(machine.root).flatMap(({ guard, actions }) => [guard, ...actions]),
    ];

    expect(uses.filter((use) => typeof (use?.params ?? use) === 'function')).toEqual([]);
  },
);
