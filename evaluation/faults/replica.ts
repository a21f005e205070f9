// A replica's process. It does its job until SIGTERM drains it, or the fault run goes away.
import { AiError, createOpenAICompatibleProvider, createRegistry } from 'sluice-ai';
import type { Provider, Registry } from 'sluice-ai';
import type { Store } from 'sluice-ai/store';
import { connect } from '../../test/support/store-connection.js';
import { caller } from './caller.js';
import { RUN_LEASE_MS, type Command, type Notice, type Setup } from './protocol.js';
import { shop } from './shop.js';

export interface Host extends Setup {
  readonly store: Store;
  readonly registry: Registry;
  readonly provider: Provider;
  readonly tell: (notice: Notice) => void;
  readonly codeOf: (error: unknown) => string;
}

const tell = (notice: Notice): void => void process.send!(notice);

/** Any other error breaks a promise of its own, and ends the process. */
function codeOf(error: unknown): string {
  if (error instanceof AiError) return error.code;
  throw error;
}

process.on('disconnect', () => process.exit(1));

const setup = JSON.parse(process.argv[2]!) as Setup;
const connection = connect(setup.address);
const store = await connection.open({ timeoutMs: setup.job === 'shop' ? 5000 : 60_000 });
const registry = createRegistry();
const provider = createOpenAICompatibleProvider({
  baseUrl: setup.modelUrl,
  apiKey: 'none',
  model: 'mock',
  maxConcurrent: 500,
  registry,
});
const obey = { shop, caller }[setup.job]({ ...setup, store, registry, provider, tell, codeOf });

let graceMs = 5000;
process.on('message', (command: Command) => {
  if (command.type === 'grace') graceMs = command.graceMs;
  else obey(command);
});

async function drain(): Promise<void> {
  tell({ type: 'draining' });
  await registry.close({ graceMs });
  await connection.close();
  setImmediate(() => process.exit(0));
}
process.once('SIGTERM', () => void drain());

let tickedAt = performance.now();
setInterval(() => {
  if (performance.now() - tickedAt > RUN_LEASE_MS / 2) tell({ type: 'stalled' });
  tickedAt = performance.now();
}, 50);

tell({ type: 'ready' });
