export { stream as streamedRun } from './calls.js';
