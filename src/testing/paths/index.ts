export { generatePaths } from './generate.js';
export { Invariants } from './invariants.js';
export type { Model, Path, Step, Stop } from './model.js';
export { describePath, replayPath, type Harness } from './replay.js';
