/*
 * What a schema goes through on its way to a vendor, and the reply on its way back. None of it loads a
 * validator. Results are cached by the schema object's identity, so it must not change afterwards.
 */
export { dropNulls } from './drop-nulls.js';
export type { Dialect } from './dialect-rules.js';
export { toDialect } from './to-dialect.js';
export { wrapRoot, type ObjectRooted } from './wrap-root.js';
