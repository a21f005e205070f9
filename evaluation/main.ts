// Prints the evaluation's report as JSON, and fails if any case misses its label.
import { parseArgs } from 'node:util';
import { readFixture } from './fixture.js';
import { evaluate } from './run.js';

const { values } = parseArgs({
  options: {
    live: { type: 'boolean' },
    'base-url': { type: 'string' },
    model: { type: 'string' },
    cases: { type: 'string' },
  },
});
const { live: isLive, 'base-url': baseUrl, model, cases = new URL('cases.json', import.meta.url) } = values;
const live =
  isLive && baseUrl && model ? { baseUrl, model, apiKey: process.env.AI_API_KEY ?? null } : undefined;
if (!live && (isLive || baseUrl || model)) {
  console.error('A live run sends the cases to a model. It needs all of --live, --base-url and --model.');
  process.exit(2);
}

const { fixture, sha256 } = readFixture(cases);
const report = await evaluate(fixture, live);
const summary = {
  fixture: { version: fixture.version, sha256, labels: fixture.labels },
  mode: live ? 'live' : 'deterministic',
  endpoint: live && new URL(live.baseUrl).origin,
  ...report,
  notMeasured: ['truthfulness', 'answer quality', "a model's resistance to prompt injection"],
};
console.log(JSON.stringify(summary, null, 2));
if (Object.values(report.groups).some(({ mismatches }) => mismatches.length > 0)) process.exitCode = 1;
