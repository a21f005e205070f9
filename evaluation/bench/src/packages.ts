import { readFileSync } from 'node:fs';
import semver from 'semver';
import type { Contender } from './contenders/index.js';

interface Manifest {
  readonly name: string;
  readonly version: string;
  readonly engines?: { readonly node?: string };
}

/** The manifests of a contender's packages, as installed. */
export function manifests({ packages }: Contender): Manifest[] {
  return packages.map((name) => {
    const file = new URL(`../node_modules/${name}/package.json`, import.meta.url);
    return JSON.parse(readFileSync(file, 'utf8')) as Manifest;
  });
}

/** Why a contender is not run on this version of Node, if it is not. */
export function skipReason(contender: Contender): string | undefined {
  const refusing = manifests(contender).find(
    ({ engines }) => !semver.satisfies(process.version, engines?.node ?? '*'),
  );
  return refusing && `${refusing.name} ${refusing.version} needs Node ${refusing.engines?.node}`;
}
