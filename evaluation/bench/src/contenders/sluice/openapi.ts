import assert from 'node:assert/strict';
import { approvedOpenApiToolOperations } from 'sluice-ai/tools';
import { apiDocument, revise } from '../../work/openapi.js';
import { signature } from '../../work/tools.js';
import type { Operation, Setup } from '../contender.js';

export function convert({ workload }: Setup): Operation {
  const document = apiDocument(workload);
  let earlier: readonly { readonly schema: object }[] = [];
  return (emit) => {
    revise(document);
    const operations = approvedOpenApiToolOperations(document, { trusted: true, approve: () => true });
    // Equal schemas share one compiled object.
    assert.ok(
      operations.every(({ schema }, at) => schema !== earlier[at]?.schema),
      'A schema was cached.',
    );
    earlier = operations;
    for (const { name, schema } of operations) emit(signature(name, schema));
    return Promise.resolve();
  };
}
