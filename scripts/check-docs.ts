// Type-checks every `ts` block of README.md and docs/*.md, each as a module of its own.
import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';

// Inside the project, so that a block can import what the project has installed.
const OUT = 'node_modules/.cache/check-docs';
const BLOCK = /^( *)(`{3,})(?:ts|typescript)(?: .*)?\n([^]*?)^\1\2$/gm;

const pages = ['README.md', ...readdirSync('docs').map((name) => `docs/${name}`)];
const files: string[] = [];
rmSync(OUT, { recursive: true, force: true });

for (const page of pages.filter((name) => name.endsWith('.md'))) {
  const text = readFileSync(page, 'utf8');
  mkdirSync(dirname(join(OUT, page)), { recursive: true });
  for (const block of text.matchAll(BLOCK)) {
    const line = text.slice(0, block.index).split('\n').length;
    const file = `${page}.${line}.mts`;
    // The blank lines give an error the line number that it has in the page.
    writeFileSync(join(OUT, file), '\n'.repeat(line) + block[3]);
    files.push(file);
  }
}
if (files.length === 0) throw new Error('The docs have no ts block to check.');

writeFileSync(
  join(OUT, 'tsconfig.json'),
  JSON.stringify({ extends: resolve('tsconfig.json'), include: [resolve('src/**/*.d.ts')], files }),
);
const { status, stdout, error } = spawnSync('tsc', ['--pretty', 'false'], { cwd: OUT, encoding: 'utf8' });
if (error) throw error;
console.log(
  status === 0 ? `${files.length} blocks type-check.` : stdout.replaceAll(/\.md\.\d+\.mts/g, '.md'),
);
process.exitCode = status ?? 1;
