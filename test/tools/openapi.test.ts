import * as fc from 'fast-check';
import { AiError } from 'sluice-ai';
import { approvedOpenApiToolOperations, createToolExecutor, defineTool } from 'sluice-ai/tools';
import { expect, test } from 'vitest';

const ref = (name, kind = 'schemas') => ({ $ref: `#/components/${kind}/${name}` });
const jsonBody = (schema) => ({ required: true, content: { 'application/json': { schema } } });
const documentOf = (paths, components = {}, openapi = '3.0.3') => ({ openapi, paths, components });
const posting = (schema, schemas = {}, openapi = '3.0.3') =>
  documentOf({ '/a': { post: { requestBody: jsonBody(schema) } } }, { schemas }, openapi);
const importAll = (document, options = {}) =>
  approvedOpenApiToolOperations(document, { trusted: true, approve: () => true, ...options });
const toolOf = ({ name, description, schema }) =>
  defineTool({ name, description, schema, sideEffect: false, authorize: () => true, handler: () => {} });
const failure = (code, message) => expect.objectContaining({ code, message: expect.stringMatching(message) });

/** Whether an executor accepts each of these arguments. */
async function accepts(operation, ...candidates) {
  const executor = createToolExecutor({
    authenticate: () => ({ tenant: 't', subject: 's' }),
    tools: [toolOf(operation)],
  });
  const session = await executor.session(null);
  const outcomes = await Promise.all(candidates.map((args) => session.execute(operation.name, args)));
  return outcomes.map(({ state }) => ({ succeeded: true, invalid: false })[state]);
}

const library = () =>
  documentOf(
    {
      'x-owner': { get: {} },
      '/shelves/{id}': { $ref: '#/components/pathItems/Shelf' },
      '/shelves/{id}/books': {
        parameters: [ref('Id', 'parameters'), { name: 'limit', in: 'query', schema: { type: 'string' } }],
        get: {
          operationId: 'books.list',
          summary: 'List books',
          description: 'Oldest first.',
          tags: ['books'],
          parameters: [
            {
              name: 'limit',
              in: 'query',
              description: 'How many',
              schema: { type: 'integer', minimum: 0, exclusiveMinimum: true },
            },
            { name: 'id', in: 'query', explode: false, schema: { type: 'array', items: { type: 'string' } } },
            {
              name: 'filter[year]',
              in: 'query',
              content: { 'application/json': { schema: { type: 'object' } } },
            },
            { name: 'X-Tenant', in: 'header', required: true, schema: { type: 'string' } },
          ],
        },
        post: { operationId: 'addBook', deprecated: true, requestBody: ref('Book', 'requestBodies') },
      },
    },
    {
      parameters: {
        Id: { name: 'id', in: 'path', required: true, schema: { type: 'integer', format: 'int64' } },
      },
      pathItems: {
        Shelf: { parameters: [{ $ref: '#/paths/~1shelves~1%7Bid%7D~1books/parameters/0' }], delete: {} },
      },
      requestBodies: { Book: jsonBody(ref('Book')) },
      schemas: {
        Serial: { type: 'integer', readOnly: true },
        Book: {
          type: 'object',
          required: ['serial', 'title'],
          xml: { name: 'book' },
          'x-table': 'books',
          properties: {
            serial: ref('Serial'),
            title: { type: 'string', format: 'vendor-title', example: 'Emma' },
            note: { type: 'string', nullable: true },
            sequel: { nullable: true, allOf: [ref('Book')] },
            cover: { type: 'string', enum: ['hard', 'soft'], nullable: true },
          },
        },
      },
    },
  );

test('each operation is shown to approve once, and only the approved are described', () => {
  const shown = [];
  const operations = importAll(library(), { approve: (operation) => shown.push(operation) === 2 });

  expect(
    shown.map(({ name, operationId, method, deprecated }) => [name, operationId, method, deprecated]),
  ).toEqual([
    ['delete_shelves_id', undefined, 'DELETE', false],
    ['books_list', 'books.list', 'GET', false],
    ['addBook', 'addBook', 'POST', true],
  ]);
  expect(operations).toMatchObject([
    { path: '/shelves/{id}/books', description: 'List books\n\nOldest first.', tags: ['books'] },
  ]);
});

test('a descriptor says where each argument goes, and keeps headers from the model', async () => {
  const [remove, list, add] = importAll(library());

  expect(list.placements).toEqual({
    path_id: { in: 'path', name: 'id', style: 'simple', explode: false },
    limit: { in: 'query', name: 'limit', style: 'form', explode: true },
    query_id: { in: 'query', name: 'id', style: 'form', explode: false },
    filter_year: {
      in: 'query',
      name: 'filter[year]',
      style: 'form',
      explode: true,
      mediaType: 'application/json',
    },
  });
  expect(list.hostParameters).toEqual([{ in: 'header', name: 'X-Tenant', required: true }]);
  expect(list.schema.properties.limit).toEqual({
    type: 'integer',
    exclusiveMinimum: 0,
    description: 'How many',
  });
  expect(add.placements.body).toEqual({ in: 'body', mediaType: 'application/json' });
  expect(
    await accepts(
      list,
      { path_id: 1, limit: 1 },
      { path_id: 1, limit: 0 },
      {},
      { path_id: 1, 'X-Tenant': 'b' },
    ),
  ).toEqual([true, false, false, false]);
  expect(await accepts(remove, { id: 1 }, { id: 'one' })).toEqual([true, false]);
});

test('a recursive body is checked all the way down, with nullable and without what is read-only', async () => {
  const add = importAll(library())[2];
  const bodies = [
    { title: 'A', note: null, cover: null, sequel: { title: 'B', sequel: null } },
    { title: 'A', sequel: { title: 'B', sequel: {} } },
    { title: null },
    { title: 'A', cover: 'none' },
  ];

  expect(await accepts(add, ...bodies.map((body) => ({ id: 1, body })))).toEqual([true, false, false, false]);
  expect(JSON.stringify(add.schema)).not.toMatch(/serial|xml|x-table|vendor-title/i);
});

const parts = {
  Text: { type: 'string' },
  Stored: { properties: { id: { type: 'integer', readOnly: true } } },
  Cat: { type: 'object', required: ['kind'] },
  Dog: { type: 'object', required: ['kind'] },
};

test.each([
  ['3.0 ignores what is beside a $ref', '3.0.0', { ...ref('Text'), maxLength: 1 }, 'long', 1],
  ['3.1 applies what is beside a $ref', '3.1.1', { ...ref('Text'), maxLength: 1 }, 'a', 'long'],
  ['a $ref can be nullable', '3.0.3', { ...ref('Text'), nullable: true }, null, 1],
  [
    '3.1 has lists of types and numeric bounds',
    '3.1.0',
    { type: ['number', 'null'], exclusiveMaximum: 5 },
    null,
    5,
  ],
  ['a bound marked as not exclusive is inclusive', '3.0.3', { maximum: 5, exclusiveMaximum: false }, 5, 6],
  ['a known format is checked', '3.0.3', { type: 'string', format: 'date' }, '2024-02-29', 'soon'],
  [
    'one allOf member cannot require what another makes read-only',
    '3.0.3',
    { allOf: [ref('Stored'), { required: ['id', 'a'] }] },
    { a: 1 },
    {},
  ],
  [
    'the branches of a discriminator may overlap',
    '3.0.3',
    { oneOf: [ref('Cat'), ref('Dog')], discriminator: { propertyName: 'kind' } },
    { kind: 'Cat' },
    {},
  ],
  [
    'a property may be named like a keyword',
    '3.0.3',
    { properties: { $ref: ref('Text'), nullable: ref('Text') } },
    { $ref: 'a' },
    { nullable: 1 },
  ],
  [
    'namesakes stay apart',
    '3.0.3',
    {
      properties: {
        a: { $ref: '#/components/schemas/Stored/properties/id' },
        id: ref('Text'),
        b: { $ref: '#/paths/~1a/post/requestBody/content/application~1json/schema/properties/id' },
      },
    },
    { b: 'x' },
    { b: 1 },
  ],
])('%s', async (_name, version, schema, good, bad) => {
  const [operation] = importAll(posting(schema, parts, version));
  expect(await accepts(operation, { body: good }, { body: bad })).toEqual([true, false]);
});

test('names are valid and unique, whatever is approved', () => {
  const ids = ['a.b', 'a_b', 'a_b', '9 lives', '読む', 'x'.repeat(99), 'x'.repeat(98), '__proto__'];
  const document = documentOf(
    Object.fromEntries(ids.map((operationId, index) => [`/${index}`, { get: { operationId } }])),
  );
  const names = importAll(document).map((operation) => toolOf(operation).name);

  expect(new Set(names).size).toBe(ids.length);
  expect(names[1]).toBe('a_b');
  expect(importAll(document, { approve: ({ path }) => path === '/2' })[0].name).toBe(names[2]);
});

test('an undeclared path variable is a required string, and a parameter called body keeps its place', () => {
  const parameters = [
    { name: 'body', in: 'query' },
    { name: 'gone', in: 'path' },
    { name: '__proto__', in: 'query' },
  ];
  const [{ schema, placements }] = importAll(
    documentOf({ '/{key}': { put: { parameters, requestBody: jsonBody({}) } } }),
  );

  expect(schema.required).toEqual(['key', 'body']);
  expect(Object.keys(placements)).toEqual([
    'key',
    'query_body',
    expect.stringMatching(/^__proto___\w{6}$/),
    'body',
  ]);
});

test('a long description is cut between characters', () => {
  const document = documentOf({ '/a': { get: { summary: '😀'.repeat(600) } } });
  expect(importAll(document)[0].description).toHaveLength(1024);
  expect(importAll(document, { maxDescriptionLength: 5 })[0].description).toBe('😀😀');
});

test('descriptors are frozen data that share nothing with the document', () => {
  const reached = (root) => {
    const objects = new Set([root]);
    for (const object of objects)
      for (const value of Object.values(object)) if (Object(value) === value) objects.add(value);
    return [...objects];
  };
  const document = library();
  const operations = importAll(document);

  expect(reached(operations).filter((each) => !Object.isFrozen(each) || typeof each === 'function')).toEqual(
    [],
  );
  expect(reached(document).filter(Object.isFrozen)).toEqual([]);
  expect(document).toEqual(library());
});

const cyclic = { properties: {} };
cyclic.properties.self = cyclic;
const doubled = Array.from({ length: 25 }).reduce((inner) => ({ anyOf: [inner, inner] }), {});

test.each([
  [
    'a remote schema',
    { requestBody: jsonBody({ $ref: 'http://127.0.0.1:9/pet.json' }) },
    'unsupported',
    /remote/,
  ],
  [
    'a parameter in another file',
    { parameters: [{ $ref: 'common.yaml#/Id' }] },
    'unsupported',
    /parameters\[0\].*remote/,
  ],
  ['a dangling reference', { requestBody: jsonBody(ref('Missing')) }, 'invalid_options', /does not contain/],
  [
    'a reference to itself',
    { requestBody: { $ref: '#/paths/~1bad/post/requestBody' } },
    'invalid_options',
    /not ended/,
  ],
  [
    'a file upload',
    { requestBody: { content: { 'multipart/form-data': {} } } },
    'unsupported',
    /no JSON media type/,
  ],
  [
    'a malformed schema',
    { requestBody: jsonBody({ type: 'file' }) },
    'invalid_options',
    /not a valid JSON Schema/,
  ],
  [
    'a value that is not JSON',
    { requestBody: jsonBody({ enum: [new Date(0)] }) },
    'invalid_options',
    /enum\[0\] must be plain JSON/,
  ],
  ['a cycle of objects', { requestBody: jsonBody(cyclic) }, 'invalid_options', /too deep/],
  [
    'a schema that doubles at each level',
    { requestBody: jsonBody(doubled) },
    'request_too_large',
    /over 5000 schemas/,
  ],
])('%s fails the whole import, but only if it is approved', (_name, post, code, message) => {
  const document = documentOf({ '/good': { get: {} }, '/bad': { post } });

  expect(() => importAll(document)).toThrow(failure(code, message));
  expect(() => importAll(document)).toThrow(/^POST "\/bad"/);
  expect(importAll(document, { approve: ({ path }) => path === '/good' })).toHaveLength(1);
});

test('a chain of references too long to follow gives an AiError', () => {
  const chain = Array.from({ length: 4900 }, (_, index) => [`S${index}`, ref(`S${index + 1}`)]);
  expect(() => importAll(posting(ref('S0'), { ...Object.fromEntries(chain), S4900: {} }))).toThrow(AiError);
});

test('maxSchemaBytes bounds all the approved operations together', () => {
  const item = { post: { requestBody: jsonBody({ const: 'x'.repeat(600) }) } };
  const limit = { maxSchemaBytes: 1000 };

  expect(importAll(documentOf({ '/a': item }), limit)).toHaveLength(1);
  expect(() => importAll(documentOf({ '/a': item, '/b': item }), limit)).toThrow(
    failure('request_too_large', /maxSchemaBytes/),
  );
});

test('a remote path item offers nothing, and an operation beside its $ref cannot be approved', () => {
  expect(importAll(documentOf({ '/a': { $ref: 'a.yaml' }, '/b': null }))).toEqual([]);
  expect(() => importAll(documentOf({ '/a': { $ref: 'a.yaml', get: {} } }))).toThrow(
    failure('unsupported', /remote/),
  );
});

test.each([
  [{ trusted: false }, 'invalid_options', /trusted must be true/],
  [{ approve: undefined }, 'invalid_options', /approve is required/],
  [{ approve: () => Promise.reject(new Error('late')) }, 'callback_failed', /cannot be async/],
  [{ approve: () => 'yes' }, 'callback_failed', /true or false/],
  [{ approve: () => JSON.parse('{') }, 'callback_failed', /approve threw/],
])('trust and approval must be explicit: %o', (options, code, message) => {
  expect(() => importAll(library(), options)).toThrow(failure(code, message));
});

test('other versions are refused', () => {
  expect(() => importAll({ swagger: '2.0', paths: {} })).toThrow(failure('unsupported', /3\.0 or 3\.1/));
  expect(() => importAll(documentOf({}, {}, '3.10.0'))).toThrow(failure('unsupported', /3\.0 or 3\.1/));
});

test('thousands of operations with one operationId import, each with only the schemas that it uses', () => {
  const paths = Array.from({ length: 5000 }, (_, index) => [
    `/${index}`,
    { post: { operationId: 'add', requestBody: jsonBody(ref('Text')) } },
  ]);
  const operations = importAll(documentOf(Object.fromEntries(paths), { schemas: parts }));

  expect(new Set(operations.map(({ name }) => name)).size).toBe(5000);
  expect(operations.at(-1).schema.$defs).toEqual({ Text: { type: 'string' } });
});

test('a mutated document gives tools or an AiError, and never an error if nothing is approved', async () => {
  const holdersIn = (value) =>
    Object(value) === value ? [value, ...Object.values(value).flatMap(holdersIn)] : [];
  const key = fc.constantFrom(
    ...'$ref $id allOf oneOf items properties required nullable readOnly type enum pattern format content schema parameters requestBody name in if get __proto__'.split(
      ' ',
    ),
  );
  const pointer = fc.constantFrom(
    '#',
    '#/',
    '#/paths',
    '#/openapi',
    '#/components/schemas/Book',
    '#/components/schemas/Book/required',
    '#/components/pathItems/Shelf',
    '#/%',
    'b.json',
  );
  const value = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    pointer,
    pointer.map(($ref) => ({ $ref })),
    fc.constantFrom(undefined, NaN, true, null, '('),
  );
  const mutation = fc.tuple(fc.nat(), fc.oneof(fc.nat(), key), value);
  const seen = { imported: 0, refused: 0 };

  await fc.assert(
    fc.property(fc.array(mutation, { minLength: 1, maxLength: 4 }), (mutations) => {
      const document = library();
      for (const [at, which, replacement] of mutations) {
        const holders = [document.paths, document.components].flatMap(holdersIn);
        const holder = holders[at % holders.length];
        const keys = Object.keys(holder);
        const name = typeof which === 'string' ? which : (keys[which % keys.length] ?? 'a');
        Object.defineProperty(holder, name, {
          value: structuredClone(replacement),
          enumerable: true,
          configurable: true,
        });
      }
      expect(importAll(document, { approve: () => false })).toEqual([]);
      let operations;
      try {
        operations = importAll(document);
      } catch (error) {
        seen.refused++;
        if (error instanceof AiError) return;
        throw error;
      }
      seen.imported++;
      operations.forEach(toolOf);
    }),
    { seed: 4, numRuns: 1000 },
  );
  expect(Math.min(seen.imported, seen.refused)).toBeGreaterThan(100);
});

test('arguments on which a pattern backtracks are refused, even where no match would pass', async () => {
  const [operation] = importAll(posting({ type: 'string', not: { pattern: '^(a+)+$' } }));
  expect(await accepts(operation, { body: `${'a'.repeat(64)}!` }, { body: 'b' })).toEqual([false, true]);
});
