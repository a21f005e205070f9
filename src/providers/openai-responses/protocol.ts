export const PROTOCOL = 'openai-responses';
