import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { LOOPBACK_ONLY } from './host.js';

const SUITE = 'node_modules/@modelcontextprotocol/conformance/dist/index.js';

const SCENARIOS = {
  '2025-06-18': ['initialize', 'tools_call'],
  '2025-11-25': ['initialize', 'tools_call', 'sse-retry', 'json-schema-2020-12-preservation'],
  '2026-07-28': [
    'tools_call',
    'request-metadata',
    'http-standard-headers',
    'http-custom-headers',
    'http-invalid-tool-headers',
    'json-schema-ref-no-deref',
    'json-schema-2020-12-preservation',
  ],
};

for (const [revision, scenarios] of Object.entries(SCENARIOS)) {
  for (const scenario of scenarios) {
    void test(`${scenario} passes under ${revision}`, (t) => {
      const flags = [
        '--command',
        'node conformance-client.js',
        '--scenario',
        scenario,
        '--spec-version',
        revision,
      ];
      const run = spawnSync(process.execPath, [...LOOPBACK_ONLY, SUITE, 'client', ...flags], {
        cwd: import.meta.dirname,
        encoding: 'utf8',
      });
      const output = run.stdout + run.stderr;
      assert.equal(run.status, 0, output);
      const [summary] = output.match(/Passed: ([1-9]\d*)\/\1, 0 failed, 0 warnings/) ?? assert.fail(output);
      t.diagnostic(summary);
    });
  }
}
