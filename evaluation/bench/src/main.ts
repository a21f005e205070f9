import { mkdir } from 'node:fs/promises';
import { Arena, type Result } from './arena.js';
import { createCertificate } from './certificate.js';
import { parseOptions, usage, type Options } from './options.js';
import { heading, tableRow, verdict } from './report.js';
import { takesPart, type Row } from './row.js';
import { callsModel, type Protocol } from './workload.js';

/** A row that calls no model runs once, whatever the protocols. */
function runsOn(row: Row, protocol: Protocol, options: Options): boolean {
  if (!callsModel(row.workload)) return protocol === options.protocols[0];
  return row.protocols?.includes(protocol) ?? true;
}

async function* measureGroup(
  rows: readonly Row[],
  protocol: Protocol,
  options: Options,
): AsyncGenerator<Result> {
  const certificate = rows.some(({ workload }) => workload.tls) ? createCertificate() : undefined;
  const shared = new Arena(protocol, options, certificate);
  try {
    for (const row of rows) {
      const contenders = options.contenders.filter((contender) => takesPart(contender, row, protocol));
      if (contenders.length === 0 || !runsOn(row, protocol, options)) continue;
      const arena = row.isolated ? new Arena(protocol, options, certificate) : shared;
      try {
        yield await arena.measure(row, contenders);
      } catch (cause) {
        throw new Error(`The row "${row.id}" failed on ${protocol}.`, { cause });
      } finally {
        if (arena !== shared) arena.stop();
      }
    }
  } finally {
    shared.stop();
  }
}

async function bench(options: Options): Promise<void> {
  if (options.profileDirectory) await mkdir(options.profileDirectory, { recursive: true });
  const results: Result[] = [];
  console.log(heading(options));
  for (const rows of options.groups) {
    for (const protocol of options.protocols) {
      for await (const result of measureGroup(rows, protocol, options)) {
        console.log(tableRow(result, options));
        results.push(result);
      }
    }
  }
  if (results.length === 0) throw new Error('These filters leave nothing to measure.');
  if (options.quick) return;
  for (const { protocol, row, doubts } of results) {
    for (const doubt of doubts) console.log(`\nNote (${protocol}, ${row.id}): ${doubt}.`);
  }
  if (results.some((result) => verdict(result, options) === 'missed')) process.exitCode = 1;
}

const options = parseOptions(process.argv.slice(2));
if (options.help) console.log(usage);
else await bench(options);
