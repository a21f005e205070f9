import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { API_KEY, OPENAI_CHAT, setUp } from '../support/protocols.js';

const evaluate = (...args) =>
  new Promise((resolve) => {
    const options = { env: { ...process.env, AI_API_KEY: API_KEY } };
    execFile(process.execPath, ['--import', 'tsx', 'evaluation/main.ts', ...args], options, (error, stdout) =>
      resolve({ status: error?.code ?? 0, stdout, report: stdout && JSON.parse(stdout) }),
    );
  });
const cases = await readFile('evaluation/cases.json');

test('every case meets its label, under the hash of the fixture', async () => {
  const { status, report } = await evaluate();

  expect([status, report.fixture.sha256]).toEqual([0, createHash('sha256').update(cases).digest('hex')]);
  expect(Object.keys(report.groups)).toEqual(['schema', 'citations', 'answerability', 'boundaries']);
  for (const { passed } of Object.values(report.groups)) expect(passed).toBeGreaterThanOrEqual(10);
});

test('a fault in any group fails the run, and is named', async () => {
  const fixture = JSON.parse(cases);
  fixture.cases.schema[0].reply = '{"pier":5}';
  fixture.cases.citations[0].reply.citations = [];
  fixture.cases.answerability[0].evidence = ['pool'];
  fixture.cases.boundaries[2].quoting = 'fixed-fence';
  const folder = await mkdtemp(join(tmpdir(), 'sluice-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  await writeFile(join(folder, 'cases.json'), JSON.stringify(fixture));
  const { status, report } = await evaluate('--cases', join(folder, 'cases.json'));

  const found = Object.values(report.groups).flatMap(({ mismatches }) =>
    mismatches.map(({ actual }) => actual),
  );
  expect([status, found]).toEqual([1, ['altered', 'missing', 'unsupported', 'escaped']]);
});

test('a live run needs its flag, and records its model and settings but not its key', async () => {
  const { server } = await setUp(OPENAI_CHAT, () => '{"pier":4}');
  const endpoint = ['--base-url', server.baseUrl, '--model', 'some-model'];
  expect([(await evaluate(...endpoint)).status, server.requests]).toEqual([2, []]);

  const { status, stdout, report } = await evaluate('--live', ...endpoint);
  const { model, temperature } = server.requests[0].body;
  expect(report).toMatchObject({ mode: 'live', model, settings: { temperature } });
  expect(status).toBe(1);
  expect(stdout).not.toContain(API_KEY);
});
