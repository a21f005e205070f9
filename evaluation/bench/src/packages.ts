import { readFileSync } from 'node:fs';
import type { Contender } from './contenders/index.js';

interface Manifest {
  readonly name: string;
  readonly version: string;
}

/** The manifests of a contender's packages, as installed. */
export function manifests({ packages }: Contender): Manifest[] {
  return packages.map((name) => {
    const file = new URL(`../node_modules/${name}/package.json`, import.meta.url);
    return JSON.parse(readFileSync(file, 'utf8')) as Manifest;
  });
}
