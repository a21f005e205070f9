import { availableParallelism, cpus } from 'node:os';
import type { Column, Result } from './arena.js';
import type { Contender } from './contenders/index.js';
import type { Options } from './options.js';
import { manifests, skipReason } from './packages.js';
import type { Row, Target } from './row.js';

const columns: readonly Column[] = ['sluice', 'sdk', 'ai', 'floor'];
const titles = ['Protocol', 'Row', 'Sluice', 'Official SDK', '`ai`', 'Floor', 'Ratio', 'Target', 'Result'];

const line = (cells: readonly string[]): string => `| ${cells.join(' | ')} |`;

/** The machine, the versions and the head of the table. */
export function heading(options: Options, running: readonly Contender[]): string {
  const versions = running.flatMap(manifests).map(({ name, version }) => `${name} ${version}`);
  const skipped = options.contenders.filter((contender) => !running.includes(contender));
  return [
    `Node ${process.version}, ${process.platform} ${process.arch}, ${availableParallelism()} × ${cpus()[0]?.model}.`,
    `Packages: ${versions.join(', ')}.`,
    ...skipped.map((contender) => `Skipped: ${skipReason(contender)}.`),
    options.quick
      ? 'Quick run: results are verified, and the figures are cold.'
      : `Client CPU per operation, or heap per stream; the median of interleaved rounds (--rounds ${options.rounds}).`,
    '',
    line(titles),
    line(titles.map((_, index) => (index >= 2 && index <= 6 ? '--:' : '---'))),
  ].join('\n');
}

/** The figure that a row's target is about, unless a contender that it needs did not run. */
function ratio({ row, medians: { sluice, sdk, ai, baseline } }: Result): number | undefined {
  if (sluice === undefined) return undefined;
  if (row.target.kind === 'baseline') return baseline && sluice / baseline;
  const peers = [sdk, ai].filter((cost) => cost !== undefined);
  return peers.length > 0 ? Math.min(...peers) / sluice : undefined;
}

export function verdict(result: Result, options: Options): 'met' | 'missed' | 'not judged' {
  const { row, medians } = result;
  const figure = ratio(result);
  if (figure === undefined || options.quick || options.profileDirectory) return 'not judged';
  if (row.target.kind === 'baseline') return figure <= row.target.atMost ? 'met' : 'missed';
  if (figure < row.target.atLeast) return 'missed';
  // A peer that did not run might have been the faster one.
  return medians.sdk === undefined || medians.ai === undefined ? 'not judged' : 'met';
}

export function tableRow(result: Result, options: Options): string {
  const { row, protocol, medians } = result;
  const figure = ratio(result);
  return line([
    protocol,
    row.title,
    ...columns.map((column) => formatCost(row.metric, medians[column])),
    figure === undefined ? '–' : `${figure.toFixed(2)}x`,
    formatTarget(row.target, formatCost(row.metric, medians.baseline)),
    verdict(result, options),
  ]);
}

function formatCost(metric: Row['metric'], cost: number | undefined): string {
  if (cost === undefined) return '–';
  return metric === 'heap'
    ? `${(cost / 1024).toFixed(1)} KiB`
    : `${Math.round(cost).toLocaleString('en')} µs`;
}

function formatTarget(target: Target, baselineCost: string): string {
  if (target.kind === 'peers') return `≥ ${target.atLeast}x${target.aim ? ` (aim ${target.aim}x)` : ''}`;
  return `≤ ${target.atMost}x its cost with ${target.baseline.atOnce} (${baselineCost})`;
}
