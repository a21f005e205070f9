import type { Row } from '../row.js';
import { callRows } from './calls.js';
import { scaleRows } from './scale.js';
import { streamRows } from './streams.js';

export const rows: readonly Row[] = [...callRows, ...streamRows, ...scaleRows];
