export { Coverage } from './coverage.js';
export { generatePaths } from './generate.js';
export { Invariants } from './invariants.js';
export { findLeaks } from './leaks.js';
export type { Model, Path, Step, Stop } from './model.js';
export { describePath, replayPath, type Harness } from './replay.js';
