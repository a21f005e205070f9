export type { Effect } from '../machines/index.js';
export type { Account, Charge, Hold } from './budget/account.js';
export type { Budget, Estimator } from './budget/budget.js';
export type { Pricing } from './budget/pricing.js';
export { createAiClient, type AiClient } from './calls/client.js';
export {
  fromRequest,
  fromStream,
  type RequestActorEvent,
  type RequestActorInput,
  type StreamActorEvent,
} from './calls/embed.js';
export type { ProviderOptions } from './calls/leaf.js';
export type { Lease } from './calls/provider-names.js';
export type { Provider } from './calls/provider.js';
export type { Qualification } from './calls/qualification.js';
export {
  createRegistry,
  type Inspect,
  type Registry,
  type RegistryOptions,
  type RegistryStatus,
} from './calls/registry.js';
export type { Capabilities, Capability, InputKind } from './model/capabilities.js';
export type * from './model/messages.js';
export type { ChatOptions, OutputOption, ToolDefinition } from './calls/options.js';
export type { ChatResult, FinishReason, PartEvent, StreamEvent } from './model/reply.js';
export type {
  ModelRequest,
  OutputFormat,
  ReasoningEffort,
  RequestMedia,
  RequestMessage,
  RequestTool,
  RequestToolResult,
  ToolChoice,
} from './model/request.js';
export { withCircuitBreaker, type CircuitBreakerOptions } from './policies/circuit-breaker.js';
export { withConcurrencyLimit, type ConcurrencyLimitOptions } from './policies/concurrency-limit.js';
export { withFallback } from './policies/fallback.js';
export { withRateLimit, type RateLimitOptions } from './policies/rate-limit.js';
export { withRetry, type RetryOptions } from './policies/retry.js';
export type { ApiVersion } from './providers/anthropic/encode.js';
export { createAnthropicProvider, type AnthropicOptions } from './providers/anthropic/index.js';
export { defineProvider, type ProviderDefinition } from './providers/custom.js';
export { createGeminiProvider } from './providers/gemini/index.js';
export type { ReplyPiece, Send } from './providers/host-transmission.js';
export type { HttpProviderOptions } from './providers/http/options.js';
export {
  createOpenAICompatibleProvider,
  type OpenAICompatibleOptions,
} from './providers/openai-chat/index.js';
export type { CallIdFormat, ReasoningEcho } from './providers/openai-chat/quirks.js';
export {
  createOpenAIResponsesProvider,
  type OpenAIResponsesOptions,
} from './providers/openai-responses/index.js';
export type { ApiKeyHeader } from './providers/openai/auth.js';
export type { ProviderErrorObserver, ProviderErrorReport } from './providers/report.js';
export type { Clock } from './runtime/clock.js';
export type { Telemetry } from './runtime/details.js';
export {
  AiError,
  AiProviderError,
  type AiErrorCode,
  type AiErrorFacts,
  type Issue,
  type AiProviderErrorFacts,
  type TransientKind,
} from './runtime/errors.js';
export type { Json, JsonObject } from './runtime/json.js';
export { CloseTimeoutError, type Closeable, type CloseOptions } from './runtime/owner.js';
export type { PoolStatus } from './runtime/pool.js';
export type { Ledger, LedgerEntry, Usage } from './runtime/spending.js';
export type { Infer, Schema, SchemaPair, StandardSchema } from './schema/schema.js';
export type { Fetch } from './transport/fetch-wire.js';
export type { TransportOptions } from './transport/transport.js';
