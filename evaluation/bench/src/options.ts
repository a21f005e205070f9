import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { contenders, type Contender } from './contenders/index.js';
import type { Row } from './row.js';
import { groups } from './rows/index.js';
import { protocols, type Protocol } from './workload.js';

export interface Options {
  /** The chosen rows of each group. */
  readonly groups: readonly (readonly Row[])[];
  readonly protocols: readonly Protocol[];
  readonly contenders: readonly Contender[];
  readonly rounds: number;
  readonly quick: boolean;
  readonly profileDirectory: string | undefined;
  readonly help: boolean;
}

const defaultRounds = 5;

const groupLines = Object.entries(groups).map(
  ([name, rows]) => `      ${name.padEnd(14)}${rows.map(({ id }) => id).join(', ')}`,
);

export const usage = `Usage: npm run bench -- [options]

  --rows a,b        groups or single rows:
${groupLines.join('\n')}
  --protocols a,b   ${protocols.join(', ')}
  --contenders a,b  ${contenders.map(({ name }) => name).join(', ')}
  --rounds N        measured rounds for each contender (${defaultRounds})
  --quick           one cold round: verifies results and does not judge speed
  --profile DIR     writes a .cpuprofile of Sluice's measured rounds for each row; does not judge speed`;

export function parseOptions(args: string[]): Options {
  const { values } = parseArgs({
    args,
    options: {
      rows: { type: 'string' },
      protocols: { type: 'string' },
      contenders: { type: 'string' },
      rounds: { type: 'string' },
      quick: { type: 'boolean', default: false },
      profile: { type: 'string' },
      help: { type: 'boolean', default: false },
    },
  });
  const rounds = Number(values.rounds ?? (values.quick ? 1 : defaultRounds));
  if (!Number.isInteger(rounds) || rounds < 1) throw new Error('--rounds takes a whole number, 1 or more.');
  const names = Object.entries(groups).flatMap(([name, rows]) => [name, ...rows.map(({ id }) => id)]);
  const wanted = select('rows', values.rows, names, (name) => name);
  return {
    groups: Object.entries(groups).map(([name, rows]) =>
      rows.filter(({ id }) => wanted.includes(name) || wanted.includes(id)),
    ),
    protocols: select('protocols', values.protocols, protocols, (protocol) => protocol),
    contenders: select('contenders', values.contenders, contenders, ({ name }) => name),
    rounds,
    quick: values.quick,
    // npm runs a script in its package's folder, and keeps the caller's in INIT_CWD.
    profileDirectory: values.profile && resolve(process.env.INIT_CWD ?? '', values.profile),
    help: values.help,
  };
}

function select<Item>(
  flag: string,
  list: string | undefined,
  items: readonly Item[],
  nameOf: (item: Item) => string,
): readonly Item[] {
  const known = items.map(nameOf);
  const wanted = list?.split(',') ?? known;
  const unknown = wanted.find((name) => !known.includes(name));
  if (unknown !== undefined)
    throw new Error(`--${flag} has no "${unknown}". Choose from ${known.join(', ')}.`);
  return items.filter((item) => wanted.includes(nameOf(item)));
}
