export type { ChatMessageRequest, ChatRequest, ChatResumeRequest } from './chat-request.js';
export type { Ending, RelayEvent, RelayResult, RelaySource } from './events.js';
export type { ChatRelayOptions, RelayOptions } from './options.js';
export { readChatRequest, type ReadChatOptions } from './read-request.js';
export { pipeChat, pipeText, toChatResponse, toTextResponse } from './responses.js';
