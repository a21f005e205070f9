import type { Row } from '../row.js';
import type { Workload } from '../workload.js';

/** A resource has five operations. */
const converting = (operations: number): Workload => ({
  operation: 'convert',
  atOnce: 1,
  warmUp: 20_000 / operations,
  resources: operations / 5,
});

function tenfold(id: string, operations: number): Row {
  const tenth = operations / 10;
  return {
    id,
    title: `Tools from an OpenAPI document of ${operations.toLocaleString('en')} operations`,
    metric: 'cpu',
    workload: converting(operations),
    target: { kind: 'baseline', atMost: 15, baseline: converting(tenth), name: `${tenth} operations` },
    contenders: ['sluice'],
    isolated: true,
  };
}

export const openApiRows: readonly Row[] = [tenfold('openapi', 100), tenfold('long-openapi', 1000)];
