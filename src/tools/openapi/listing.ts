import { Invalid, isRecord } from '../../runtime/check.js';
import { clip } from '../../runtime/clip.js';
import type { Fields, OpenApiDocument } from './document.js';
import { assignNames } from './names.js';

const METHODS = ['GET', 'PUT', 'POST', 'DELETE', 'OPTIONS', 'HEAD', 'PATCH', 'TRACE'] as const;
const MAX_TAGS = 64;

/** An operation, as `approve` is shown it. */
export interface OpenApiOperation {
  /** A valid tool name, unique in the document. It does not depend on what is approved. */
  readonly name: string;
  readonly operationId: string | undefined;
  readonly method: (typeof METHODS)[number];
  /** The template, such as `/pets/{petId}`. */
  readonly path: string;
  /** Its summary and description, cut to `maxDescriptionLength`. */
  readonly description: string;
  readonly tags: readonly string[];
  readonly deprecated: boolean;
}

/** An operation, and where the rest of it is. */
export interface Listed {
  readonly operation: OpenApiOperation;
  readonly fields: Fields;
  readonly pathItem: unknown;
}

const isText = (value: unknown): value is string => typeof value === 'string' && value !== '';

/** As much of a path item as can be reached. A broken `$ref` counts only once an operation beside it is approved. */
function reachable(document: OpenApiDocument, pathItem: unknown): Fields[] {
  const links: Fields[] = [];
  try {
    for (const link of document.chain(pathItem)) links.push(link);
  } catch (thrown) {
    if (!(thrown instanceof Invalid)) throw thrown;
  }
  return links;
}

/** Every operation, in the order of its path. Nothing that an operation holds can make this throw. */
export function listOperations(document: OpenApiDocument, maxDescriptionLength: number): Listed[] {
  const found = Object.entries(document.paths).flatMap(([path, pathItem]) => {
    // Any other key is an extension.
    const links = path.startsWith('/') ? reachable(document, pathItem) : [];
    return METHODS.flatMap((method) => {
      const fields = links.map((link) => link[method.toLowerCase()]).find(isRecord);
      if (!fields) return [];
      const operationId = isText(fields.operationId) ? fields.operationId : undefined;
      const wanted = operationId ?? `${method.toLowerCase()} ${path}`;
      return { method, path, pathItem, fields, operationId, wanted, place: `${method} ${path}` };
    });
  });
  const names = assignNames(found);
  const cut = (text: string): string => clip(text, maxDescriptionLength);

  return found.map(({ method, path, pathItem, fields, operationId, place }, index) => {
    const { summary, description, tags, deprecated } = fields;
    const texts = new Set([summary, description].filter(isText).map(cut));
    const operation = Object.freeze({
      name: names[index]!,
      operationId,
      method,
      path,
      description: cut([...texts].join('\n\n') || place),
      tags: Object.freeze(Array.isArray(tags) ? tags.slice(0, MAX_TAGS).filter(isText) : []),
      deprecated: deprecated === true,
    });
    return { operation, fields, pathItem };
  });
}
