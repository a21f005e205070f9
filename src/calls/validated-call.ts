import { requireCleanStop } from '../model/finish.js';
import type { OutputOption } from './options.js';
import type { ChatResult } from '../model/reply.js';
import type { ModelRequest } from '../model/request.js';
import { read } from '../runtime/check.js';
import { JSON_LIMITS } from '../runtime/json.js';
import { compileSchema } from '../schema/compile.js';
import { OutputReader } from '../schema/output-reader.js';
import { runAttempt } from './attempt-task.js';
import type { ProviderCore, Scope } from './dispatch.js';

/** A buffered call with `output`. This module loads Ajv, and so is imported only when one is made. */
export async function validatedCall(
  provider: ProviderCore,
  request: ModelRequest,
  { schema, name = 'output' }: OutputOption,
  scope: Scope,
): Promise<ChatResult> {
  const reader = new OutputReader(
    read(compileSchema, schema, 'options.output.schema', 'invalid_request'),
    true,
    JSON_LIMITS,
  );
  const format = { type: 'json_schema', name, schema: reader.requested } as const;
  const { result, judgement } = await runAttempt(
    {
      attempt: 1,
      maxAttempts: 1,
      usageAccounted: () => true,
      dispatch: (below, sink) => provider.dispatch({ ...request, format }, below, sink),
      judge(reply) {
        requireCleanStop(reply);
        // A turn that asks for tools is not the answer yet.
        return reply.finishReason === 'tool' ? { ok: true, value: undefined } : reader.readText(reply.text);
      },
    },
    scope,
  );
  return judgement.ok && result.finishReason === 'stop'
    ? Object.assign(result, { data: judgement.value })
    : result;
}
