import { availableParallelism, cpus } from 'node:os';
import type { Column, Result } from './arena.js';
import { contenders } from './contenders/index.js';
import type { Options } from './options.js';
import { manifests } from './packages.js';
import { takesPart, type Metric } from './row.js';
import { callsModel } from './workload.js';

const columns: readonly Column[] = ['sluice', 'sdk', 'ai', 'floor'];
const titles = ['Protocol', 'Row', 'Sluice', 'Official SDK', '`ai`', 'Floor', 'Ratio', 'Target', 'Result'];

const line = (cells: readonly string[]): string => `| ${cells.join(' | ')} |`;

/** The machine, the versions and the head of the table. */
export function heading(options: Options): string {
  const versions = options.contenders.flatMap(manifests).map(({ name, version }) => `${name} ${version}`);
  return [
    `Node ${process.version}, ${process.platform} ${process.arch}, ${availableParallelism()} × ${cpus()[0]?.model}.`,
    `Packages: ${versions.join(', ')}.`,
    options.quick
      ? 'Quick run: results are verified, and the figures are cold.'
      : `Client CPU per operation, unless a row says otherwise; the median of interleaved rounds (--rounds ${options.rounds}).`,
    '',
    line(titles),
    line(titles.map((_, index) => (index >= 2 && index <= 6 ? '--:' : '---'))),
  ].join('\n');
}

const over = (a: number | undefined, b: number | undefined): number | undefined =>
  a === undefined || b === undefined ? undefined : a / b;

/** The figure that a row's target is about, unless a contender that it needs did not run. */
function ratio({ row: { target }, medians }: Result): number | undefined {
  if (target.kind !== 'peers') return over(medians.sluice, medians[target.kind]);
  const peers = [medians.sdk, medians.ai].filter((cost) => cost !== undefined);
  return peers.length > 0 ? over(Math.min(...peers), medians.sluice) : undefined;
}

export function verdict(result: Result, options: Options): 'met' | 'missed' | 'not judged' {
  const { row, protocol, medians } = result;
  const { target } = row;
  const { sluice, floor } = medians;
  if (sluice === undefined || options.quick || options.profileDirectory) return 'not judged';
  if (target.kind === 'floor' && sluice <= (target.orUs ?? 0)) return 'met';
  if (target.kind === 'peers' && target.orFloor && floor && sluice <= target.orFloor * floor) return 'met';

  const figure = ratio(result);
  if (figure === undefined) return 'not judged';
  if (target.kind !== 'peers') return figure <= target.atMost ? 'met' : 'missed';
  if (figure < target.atLeast) return target.orFloor && !floor ? 'not judged' : 'missed';
  // A peer that did not run might have been the faster one.
  const peers = contenders.filter((each) => each.column !== 'floor' && takesPart(each, row, protocol));
  return peers.every(({ column }) => column in medians) ? 'met' : 'not judged';
}

export function tableRow(result: Result, options: Options): string {
  const { row, protocol } = result;
  return line([
    callsModel(row.workload) ? protocol : '–',
    row.title,
    ...columns.map((column) => formatCell(result, column)),
    formatRatios(result),
    formatTarget(result),
    verdict(result, options),
  ]);
}

const whole = (figure: number): string => Math.round(figure).toLocaleString('en');

const formats: Record<Metric, (cost: number) => string> = {
  cpu: (us) => `${us < 10 ? us.toFixed(1) : whole(us)} µs`,
  heap: (bytes) => `${(bytes / 1024).toFixed(1)} KiB`,
  rate: (us) => `${whole(1e6 / us)}/s`,
  cold: (us) => `${whole(us / 1000)} ms`,
};

function formatCell({ row, medians, snapshots }: Result, column: Column): string {
  const cost = medians[column];
  if (cost === undefined) return '–';
  return formats[row.metric](cost) + (snapshots[column] ? `, snapshots: ${whole(snapshots[column])}` : '');
}

function formatRatios(result: Result): string {
  const {
    row: { target },
    medians,
  } = result;
  const toFloor = target.kind === 'peers' && target.orFloor && over(medians.sluice, medians.floor);
  const figure = ratio(result);
  return (figure ? `${figure.toFixed(2)}x` : '–') + (toFloor ? ` (${toFloor.toFixed(2)}x floor)` : '');
}

function formatTarget(result: Result): string {
  const { target } = result.row;
  switch (target.kind) {
    case 'peers':
      return `≥ ${target.atLeast}x${target.orFloor ? `, or ≤ ${target.orFloor}x floor` : ''}`;
    case 'floor':
      return `≤ ${target.atMost}x floor${target.orUs ? `, or ≤ ${target.orUs} µs` : ''}`;
    case 'baseline':
      return `≤ ${target.atMost}x its cost with ${target.name} (${formatCell(result, 'baseline')})`;
  }
}
