import { approvedOpenApiToolOperations } from 'sluice-ai/tools';
import { apiDocument } from '../../work/openapi.js';
import { signature } from '../../work/tools.js';
import type { Operation, Setup } from '../contender.js';

export function convert({ workload }: Setup): Operation {
  const document = apiDocument(workload);
  return (emit) => {
    const operations = approvedOpenApiToolOperations(document, { trusted: true, approve: () => true });
    for (const { name, schema } of operations) emit(signature(name, schema));
    return Promise.resolve();
  };
}
