import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { contenders, type Contender } from './contenders/index.js';
import { protocols, type Protocol, type Row } from './row.js';
import { rows } from './rows/index.js';

export interface Options {
  readonly rows: readonly Row[];
  readonly protocols: readonly Protocol[];
  readonly contenders: readonly Contender[];
  readonly rounds: number;
  readonly quick: boolean;
  readonly profileDirectory: string | undefined;
  readonly help: boolean;
}

const defaultRounds = 5;

export const usage = `Usage: npm run bench -- [options]

  --rows a,b        ${rows.map(({ id }) => id).join(', ')}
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
  return {
    rows: select('rows', values.rows, rows, ({ id }) => id),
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
