import { coreOf, type Provider } from '../../calls/provider.js';
import type { Messages } from '../../model/messages.js';
import {
  anything,
  callback,
  duration,
  expecting,
  read,
  readOptions,
  record,
  shape,
} from '../../runtime/check.js';
import { MAX_DELAY_MS } from '../../runtime/clock.js';
import type { Principal } from '../../runtime/principal.js';
import { createToolExecutor } from '../../tools/executor.js';
import type { OutcomeState } from '../../tools/outcome.js';
import type { Tool } from '../../tools/tool.js';
import type { Script } from '../script.js';
import type { Backend } from './caller.js';
import { explore, type CheckReport } from './explore.js';
import type { CheckOptions, Factory } from './trial.js';

/** The options of `checkProvider`. */
export interface ProviderCheckOptions extends CheckOptions {
  /** What it is asked. `Hello` unless set. */
  readonly messages?: Messages | undefined;
}

/** The options of `checkTool`. */
export interface ToolCheckOptions extends CheckOptions {
  /** Arguments with which it succeeds. `{}` unless set. */
  readonly args?: unknown;
  /** Someone whom it allows. The tenant and the subject are `test` unless set. */
  readonly principal?: Principal | undefined;
}

const OPTIONS = {
  script: expecting<Script>(
    'an array of replies or a function',
    (value) => Array.isArray(value) || typeof value === 'function',
  ),
  answers: record,
  patienceMs: duration(),
};

const ADVICE: Partial<Record<OutcomeState, string>> = {
  invalid: ' Pass options.args that its schema accepts.',
  denied: ' Pass an options.principal whom it allows. If it needs approval, check it under its agent.',
};

const checked = <F>(value: F, name: string): F => read(callback<F>(), value, name, 'invalid_options');

/** Runs the cancel, timeout and close paths on a provider, buffered and streamed. Throws the first that fails. */
export async function checkProvider(
  factory: Factory<Provider>,
  options?: ProviderCheckOptions,
): Promise<CheckReport> {
  checked(factory, 'checkProvider: factory');
  const given = readOptions(shape({}, { ...OPTIONS, messages: anything }), options, 'checkProvider');
  const messages = (given.messages ?? 'Hello') as Messages;
  const paths: string[] = [];
  for (const method of ['chatResult', 'streamEvents'] as const) {
    const report = await explore(async (world) => {
      const provider = await factory(world);
      coreOf(provider, 'checkProvider');
      return (signal) => provider[method](messages, { signal, timeoutMs: MAX_DELAY_MS });
    }, given);
    paths.push(...report.paths);
  }
  return { paths };
}

/** Runs the paths on a tool, at each call that its checks and its handler make. Throws the first that fails. */
export async function checkTool(factory: Factory<Tool>, options?: ToolCheckOptions): Promise<CheckReport> {
  checked(factory, 'checkTool: factory');
  const given = readOptions(
    shape({}, { ...OPTIONS, args: anything, principal: record }),
    options,
    'checkTool',
  );
  const { args = {}, principal = { tenant: 'test', subject: 'test' } } = given;
  return explore(
    async (world) => {
      const tool = await factory(world);
      let thrown: unknown;
      const executor = createToolExecutor({
        registry: world.registry,
        tools: [tool],
        authenticate: () => principal as unknown as Principal,
        onToolError: ({ error }) => (thrown = error),
      });
      const session = await executor.session(undefined);
      return async (signal) => {
        const { state } = await session.execute(tool.name, args, { signal });
        if (state !== 'succeeded')
          throw thrown ?? new Error(`The outcome was "${state}".${ADVICE[state] ?? ''}`);
      };
    },
    { ...given, onlyTool: true },
  );
}

/** Runs the paths on a function of yours, at each model request and tool call under it. Throws the first that fails. */
export async function checkBackend(factory: Factory<Backend>, options?: CheckOptions): Promise<CheckReport> {
  checked(factory, 'checkBackend: factory');
  const given = readOptions(shape({}, OPTIONS), options, 'checkBackend');
  return explore(
    async (world) => checked(await factory(world), 'checkBackend: what the factory returns'),
    given,
  );
}
