// The client that the conformance suite starts, with its server's URL as the last argument.
import { createMcpToolHandler, listMcpTools } from 'sluice-ai/tools';
import { serverAt } from './host.js';

const server = serverAt(process.argv.at(-1));
const { tools } = await listMcpTools(server);
const schemaOf = (name) => tools.find(({ toolName }) => toolName === name)?.schema;

const CALLS = {
  tools_call: [{ name: 'add_numbers', arguments: { a: 2, b: 3 } }],
  'json-schema-ref-no-deref': [],
  'json-schema-2020-12-preservation': [
    { name: 'json_schema_echo', arguments: { schema: schemaOf('json_schema_2020_12_tool') } },
  ],
};
const calls =
  JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? '{}').toolCalls ??
  CALLS[process.env.MCP_CONFORMANCE_SCENARIO] ??
  tools.map(({ toolName }) => ({ name: toolName, arguments: { region: 'west' } }));

// No executor stands in front, since one scenario's arguments break its own schema.
const context = { principal: { tenant: 'test', subject: 'test' }, signal: AbortSignal.timeout(20_000) };
for (const call of calls) {
  const handler = createMcpToolHandler({ ...server, toolName: call.name, schema: schemaOf(call.name) });
  await handler(context, call.arguments);
  await handler.close();
}
