export * from './breaker.js';
export * from './call.js';
export * from './handle.js';
export * from './outcome.js';
export * from './registry.js';
export * from './request.js';
