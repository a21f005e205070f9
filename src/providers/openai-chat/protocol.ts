export const PROTOCOL = 'openai-chat';
