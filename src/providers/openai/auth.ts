import { oneOf } from '../../runtime/check.js';

/** The header that carries the key: `Authorization: Bearer`, or Azure's `api-key`. */
export type ApiKeyHeader = 'authorization' | 'api-key';

export const apiKeyHeader = oneOf<ApiKeyHeader>('authorization', 'api-key');

export const AZURE_HOST = /\.(openai|services\.ai|cognitiveservices)\.azure\.(com|us)$/;

export function keyHeaders(
  apiKey: string | undefined,
  { hostname }: URL,
  header: ApiKeyHeader = AZURE_HOST.test(hostname) ? 'api-key' : 'authorization',
): Record<string, string> {
  if (apiKey === undefined) return {};
  return { [header]: header === 'authorization' ? `Bearer ${apiKey}` : apiKey };
}
