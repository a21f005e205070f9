import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createScriptedServer } from 'sluice-ai/testing';
import { onTestFinished } from 'vitest';

/** A scripted server that closes when the test ends, and the variables that make it a desk's model. */
export async function scriptedModel(script) {
  const server = await createScriptedServer(script);
  onTestFinished(() => server.close());
  return { server, variables: { AI_BASE_URL: server.baseUrl, AI_API_KEY: 'key', AI_MODEL: 'small' } };
}

/** Runs the support desk as `npm run demo` does, on a free port and a new database, until the test ends. */
export async function startDesk(variables = {}) {
  const directory = mkdtempSync(join(tmpdir(), 'sluice-desk-'));
  const env = { PATH: process.env.PATH, PORT: '0', DATABASE_PATH: join(directory, 'desk.db'), ...variables };
  let child;
  let exited;

  const desk = {
    url: '',
    output: '',
    async start() {
      child = spawn(process.execPath, ['--import', 'tsx', 'examples/support-desk/server.ts'], { env });
      exited = once(child, 'close');
      desk.output = '';
      desk.url = await new Promise((resolve, reject) => {
        const hear = (chunk) => {
          const [, url] = /^Desk: +(\S+)\n/m.exec((desk.output += chunk)) ?? [];
          if (url) resolve(url);
        };
        child.stdout.on('data', hear);
        child.stderr.on('data', hear);
        void exited.then(() => reject(new Error(`The desk did not start:\n${desk.output}`)));
      });
      env.PORT = new URL(desk.url).port;
    },
    /** Resolves with the exit code. */
    async stop(signal = 'SIGTERM') {
      child.kill(signal);
      return (await exited)[0];
    },
  };
  onTestFinished(async () => {
    await desk.stop('SIGKILL');
    rmSync(directory, { recursive: true });
  });
  await desk.start();
  return desk;
}
