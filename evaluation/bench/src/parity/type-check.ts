import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

/** A body that Sluice sent, and the name of the type that it must satisfy. */
export interface Captured {
  readonly label: string;
  readonly body: object;
  readonly requestType: string;
}

const FILE = fileURLToPath(new URL('captured.ts', import.meta.url));
const FLAGS = '--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --types node'.split(' ');

/** Puts a field that no API has into a body's first message. */
function spoiled(body: object): string {
  return JSON.stringify(body).replace('"role":', '"no_such_field":1,"role":');
}

/** Each body has a spoiled twin that must be refused, so a type that takes anything fails the check. */
const statements = ({ label, body, requestType }: Captured): string => `
// ${label}
(${JSON.stringify(body, undefined, 2)}) satisfies types.${requestType};
// @ts-expect-error
(${spoiled(body)}) satisfies types.${requestType};
`;

/** Writes the bodies into a module and compiles it. The compiler prints what it finds. */
export function typeChecks(captured: readonly Captured[]): boolean {
  const imports = "import type * as types from '../../src/parity/request-types.js';\n";
  writeFileSync(FILE, imports + captured.map(statements).join(''));
  const { status, error } = spawnSync('tsc', [...FLAGS, FILE], { stdio: 'inherit' });
  if (error) throw error;
  return status === 0;
}
