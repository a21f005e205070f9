import { createMcpToolHandler, createToolExecutor, defineTool, listMcpTools } from 'sluice-ai/tools';

export const LOOPBACK_ONLY = ['--import', new URL('loopback-only.js', import.meta.url).href];

export const serverAt = (endpoint) => ({
  endpoint,
  allowedOrigin: new URL(endpoint).origin,
  approveDestination: () => true,
  credentials: () => ({}),
});

/** Does what a host would: lists a server's tools, and registers each as one with a side effect. */
export async function connect(endpoint) {
  const server = serverAt(endpoint);
  const { tools, skipped } = await listMcpTools(server);
  const executor = createToolExecutor({ authenticate: () => ({ tenant: 'test', subject: 'test' }) });
  const handlers = tools.map((tool) => {
    const handler = createMcpToolHandler({ ...server, toolName: tool.toolName, schema: tool.schema });
    executor.register(defineTool({ ...tool, sideEffect: true, authorize: () => true, handler }));
    return handler;
  });
  const session = await executor.session();
  return {
    tools,
    skipped,
    execute: (name, args, options) => session.execute(name, args, options),
    async close() {
      await executor.close();
      await Promise.all(handlers.map((handler) => handler.close()));
    },
  };
}
