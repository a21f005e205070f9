// node with-vendor.mjs PROGRAM EXPECTED
// Runs a program against a model on loopback. It must print EXPECTED, warn of nothing, and exit by itself.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { createScriptedServer } from 'sluice-ai/testing';

const [program, expected] = process.argv.slice(2);
const server = await createScriptedServer(({ body }) => {
  if (body.messages.at(-1).role === 'tool') return 'It is refunded.';
  if (body.tools) return { toolCalls: [{ name: 'refund', arguments: { cents: 1200 } }] };
  if (body.response_format) return '{"title":"Export is broken","priority":1}';
  return { text: ['Water ', 'lies ', 'level.'] };
});
const env = { ...process.env, AI_BASE_URL: server.baseUrl, AI_API_KEY: 'test' };
const { stdout, stderr } = await promisify(execFile)(process.execPath, [program], { env, timeout: 60_000 });
await server.close();

assert.deepEqual({ stdout: stdout.trim(), stderr }, { stdout: expected, stderr: '' });
console.log(`${program}: ${expected}`);
