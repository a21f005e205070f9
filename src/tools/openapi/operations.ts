import { callback, expecting, integer, read, readOptions, shape } from '../../runtime/check.js';
import { clip } from '../../runtime/clip.js';
import { AiError, callbackFailed } from '../../runtime/errors.js';
import { ignore } from '../../runtime/isolate.js';
import { Allowance } from './allowance.js';
import { argumentsOf, type OpenApiArguments } from './arguments.js';
import { OpenApiDocument } from './document.js';
import { listOperations, type OpenApiOperation } from './listing.js';

/** The options of `approvedOpenApiToolOperations`. */
export interface OpenApiOptions {
  /** Your word that the document is yours. Its text reaches the model, and its patterns run in your process. */
  readonly trusted: true;
  /** Asked once of each operation. It must answer true or false, at once. */
  readonly approve: (operation: OpenApiOperation) => boolean;
  /** Longer descriptions are cut. 1,024 characters unless set. */
  readonly maxDescriptionLength?: number | undefined;
  /** Roughly the size of all the approved schemas together. 16 MiB unless set. */
  readonly maxSchemaBytes?: number | undefined;
}

/** An approved operation. It is frozen data: it holds no server, credential or handler. */
export interface OpenApiToolOperation extends OpenApiOperation, OpenApiArguments {}

const openApiOptions = shape(
  {
    trusted: expecting<true>('true, and only for a document that you trust', (value) => value === true),
    approve: callback<(operation: OpenApiOperation) => unknown>(),
  },
  { maxDescriptionLength: integer(1), maxSchemaBytes: integer(1) },
);

function isApproved(approve: (operation: OpenApiOperation) => unknown, operation: OpenApiOperation): boolean {
  let answer: unknown;
  try {
    answer = approve(operation);
  } catch (thrown) {
    throw callbackFailed('approve', thrown);
  }
  if (typeof answer === 'boolean') return answer;
  if (answer instanceof Promise) answer.catch(ignore);
  throw new AiError('callback_failed', 'approve must return true or false, and cannot be async.');
}

/**
 * Describes the approved operations of an in-memory OpenAPI 3.0 or 3.1 document, ready for `defineTool`. It
 * returns all of them or throws, and it fetches, registers and calls nothing.
 */
export function approvedOpenApiToolOperations(
  document: unknown,
  options: OpenApiOptions,
): readonly OpenApiToolOperation[] {
  const {
    approve,
    maxDescriptionLength = 1024,
    maxSchemaBytes = 16 * 2 ** 20,
  } = readOptions(openApiOptions, options, 'approvedOpenApiToolOperations');
  const source = read((given) => new OpenApiDocument(given), document, 'The document', 'invalid_options');
  const allowance = new Allowance(maxSchemaBytes);
  const approved = listOperations(source, maxDescriptionLength).filter(({ operation }) =>
    isApproved(approve, operation),
  );

  return Object.freeze(
    approved.map((listed) => {
      const { operation } = listed;
      const label = `${operation.method} ${JSON.stringify(clip(operation.path, 200))}: operation`;
      const taken = read(() => argumentsOf(source, listed, allowance), undefined, label, 'invalid_options');
      return Object.freeze({ ...operation, ...taken });
    }),
  );
}
