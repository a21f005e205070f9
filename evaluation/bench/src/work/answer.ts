import { cjkProse, prose } from '../content.js';
import type { Workload } from '../workload.js';
import { document } from './documents.js';
import { apiOperations } from './openapi.js';
import { offeredTools, signature, signatureOf } from './tools.js';

/** The deltas of the answer that the server gives, and that every contender must hand back. */
export function answer(workload: Workload): string[] {
  if (workload.operation === 'mcpList')
    return offeredTools(workload)!.map(({ name, schema }) => signature(name, schema));
  if (workload.operation === 'convert')
    return apiOperations(workload).map(({ name, takes }) => signatureOf(name, takes));
  if (workload.document) return JSON.stringify(document(workload.document)).match(/.{1,16}/g)!;
  return (workload.cjk ? cjkProse : prose)(workload.deltas ?? 0, 1);
}
