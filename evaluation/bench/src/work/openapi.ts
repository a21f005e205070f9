import { randomUUID } from 'node:crypto';
import type { Workload } from '../workload.js';
import { describe } from './tools.js';

const ref = (path: string): object => ({ $ref: `#/components/${path}` });
const json = (schema: object): object => ({ content: { 'application/json': { schema } } });

/** The operations on each resource, with the arguments that a tool for each must take. */
const verbs = [
  { verb: 'list', method: 'get', takes: ['limit', 'cursor'] },
  { verb: 'create', method: 'post', takes: ['body'] },
  { verb: 'read', method: 'get', takes: ['id'] },
  { verb: 'update', method: 'put', takes: ['id', 'body'] },
  { verb: 'remove', method: 'delete', takes: ['id'] },
];

const parameters = {
  id: { name: 'id', in: 'path', required: true, schema: { type: 'string', format: 'uuid' } },
  limit: { name: 'limit', in: 'query', schema: { type: 'integer', minimum: 1, maximum: 500 } },
  cursor: { name: 'cursor', in: 'query', schema: { type: 'string' } },
};

const address = {
  type: 'object',
  properties: Object.fromEntries(['street', 'city', 'postcode'].map((name) => [name, { type: 'string' }])),
};

const resourceSchema = (resource: number): object => ({
  type: 'object',
  required: ['id', 'name'],
  properties: {
    id: { type: 'string', readOnly: true },
    name: { type: 'string', maxLength: 200, description: describe(resource + 1), example: 'Upper gate' },
    status: { type: 'string', enum: ['draft', 'open', 'closed'] },
    note: { type: 'string', nullable: true, description: describe(resource + 2) },
    tags: { type: 'array', items: { type: 'string' } },
    address: ref('schemas/Address'),
  },
});

/** The operations of `apiDocument`, in its order. */
export function apiOperations({
  resources = 0,
}: Workload): { name: string; method: string; takes: string[]; resource: number }[] {
  return Array.from({ length: resources }, (_, resource) =>
    verbs.map(({ verb, ...rest }) => ({ name: `${verb}Thing${resource}`, resource, ...rest })),
  ).flat();
}

type Described = Record<string, { description?: string }>;

export interface ApiDocument {
  readonly components: { readonly parameters: Described; readonly schemas: Described };
}

/** An OpenAPI 3.0 document whose operations refer to shared parameters and schemas. */
export function apiDocument(workload: Workload): ApiDocument {
  const paths: Record<string, Record<string, object>> = {};
  const schemas: Record<string, object> = { Address: address };
  for (const { name, method, takes, resource } of apiOperations(workload)) {
    schemas[`Thing${resource}`] ??= resourceSchema(resource);
    const thing = json(ref(`schemas/Thing${resource}`));
    (paths[`/things-${resource}${takes.includes('id') ? '/{id}' : ''}`] ??= {})[method] = {
      operationId: name,
      summary: describe(resource + 3),
      parameters: takes.filter((taken) => taken !== 'body').map((taken) => ref(`parameters/${taken}`)),
      ...(takes.includes('body') && { requestBody: { required: true, ...thing } }),
      responses: { 200: { description: 'Done.', ...thing } },
    };
  }
  const info = { title: 'Things', version: '1.0.0' };
  const text = JSON.stringify({ openapi: '3.0.3', info, paths, components: { parameters, schemas } });
  // As a parser would give it, with no object in two places.
  return JSON.parse(text) as ApiDocument;
}

/** Changes the schema of every operation. A host converts its document once, and so finds none of them cached. */
export function revise({ components }: ApiDocument): void {
  const edition = randomUUID();
  for (const shared of [components.schemas.Address!, ...Object.values(components.parameters)])
    shared.description = edition;
}
