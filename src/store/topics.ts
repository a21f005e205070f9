/* The groups of writes that a later operation may have to wait for. See `Order`. */

export const INTENTS = 'intents';
export const OUTCOMES = 'outcomes';
export const RUNS = 'runs';
export const runTopic = (runId: string): string => `run ${runId}`;
export const accountTopic = (key: string): string => `account ${key}`;
export const slotsTopic = (key: string): string => `slots ${key}`;
