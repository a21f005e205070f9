import { expect, test } from 'vitest';
import { PROTOCOLS, setUp } from '../support/protocols.js';

const sent = (request: { body: object }, schema: object) =>
  JSON.stringify(request.body).includes(JSON.stringify(schema));

test.each(PROTOCOLS)(
  '$protocol: a schema that the host changes between calls is sent as it now is',
  async (row) => {
    const { provider, server } = await setUp(row, () => 'ok');
    const properties: Record<string, object> = {
      city: { type: 'string', enum: ['Oslo', '東京'] },
      days: { type: 'integer' },
    };
    const schema = { type: 'object', properties };
    const changes = [
      () => {},
      () => Object.assign(properties.city!, { enum: ['Oslo', 'Lima'] }),
      () => (properties.units = { type: 'string' }),
      () => delete properties.days,
      () => {
        const { city } = properties;
        delete properties.city;
        properties.city = city!;
      },
    ];
    for (const [at, change] of changes.entries()) {
      change();
      await provider.chat(
        [{ role: 'user', content: [{ type: 'image', mimeType: 'image/png', data: Buffer.from('png') }] }],
        {
          tools: [
            { name: 'weather', schema },
            { name: 'again', schema },
          ],
        },
      );
      expect(sent(server.requests[at]!, schema)).toBe(true);
    }
  },
);

test.each(PROTOCOLS)(
  '$protocol: a schema whose root is a reference is sent with an object at its root',
  async (row) => {
    const { provider, server } = await setUp(row, ['ok']);
    const place = { type: 'object', properties: { city: { type: 'string' } } };
    await provider.chat('Hello', {
      tools: [{ name: 'weather', schema: { $ref: '#/$defs/Place', $defs: { Place: place } } }],
    });
    expect(sent(server.requests[0]!, place)).toBe(true);
    expect(JSON.stringify(server.requests[0]!.body)).not.toContain('$ref');
  },
);
