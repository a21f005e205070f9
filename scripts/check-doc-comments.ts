// Fails unless every name that an entry of the package exports has a doc comment at its declaration.
// It reads the source as text, which the formatter keeps regular. A name that it cannot trace fails too.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const DECLARATION =
  /^export (?:(?:abstract|async|declare) )*(?:class|const|enum|function\*?|interface|let|type) (\w+)/gm;
const EXPORT_ALL = /^export (?:type )?\* from '(.+)';/gm;
const LIST = /^(import|export) (?:type )?\{([^}]*)\}(?: from '(.+)')?;/gm;
const ENDS_IN_DOC_COMMENT = /\/\*\*(?:(?!\*\/)[^])*\w(?:(?!\*\/)[^])*\*\/\n$/;

/** Whether each name that a module exports is documented. A dependency documents its own. */
function exportsOf(file: string): Map<string, boolean> {
  const text = readFileSync(file, 'utf8');
  const follow = (path: string): Map<string, boolean> =>
    exportsOf(join(dirname(file), path.replace(/\.js$/, '.ts')));
  const found = new Map([...text.matchAll(EXPORT_ALL)].flatMap(([, path]) => [...follow(path!)]));

  for (const { 1: name, index } of text.matchAll(DECLARATION)) {
    // Of overloads, the first has the comment.
    if (!found.has(name!)) found.set(name!, ENDS_IN_DOC_COMMENT.test(text.slice(0, index)));
  }

  const importedFrom = new Map<string, string | undefined>();
  for (const [, keyword, names, from] of text.matchAll(LIST)) {
    for (const [, name, alias = name!] of names!.matchAll(/(?:type )?(\w+)(?: as (\w+))?/g)) {
      const path = from ?? importedFrom.get(name!);
      if (keyword === 'import') importedFrom.set(alias, path);
      else
        found.set(alias, path !== undefined && (!path.startsWith('.') || follow(path).get(name!) === true));
    }
  }
  return found;
}

const manifest = JSON.parse(readFileSync('package.json', 'utf8')) as { exports: Record<string, string> };
const entries = Object.values(manifest.exports)
  .filter((path) => path.endsWith('.js'))
  .map((path) => path.replace(/^\.\/dist\/(.+)\.js$/, '$1.ts'));

const names = entries.flatMap((entry) => {
  const found = [...exportsOf(entry)];
  if (found.length === 0) throw new Error(`No export was found in ${entry}.`);
  return found.map(([name, documented]) => ({ entry, name, documented }));
});
const missing = names.filter(({ documented }) => !documented);

for (const { entry, name } of missing) console.error(`${entry}: ${name} has no doc comment.`);
if (missing.length > 0) process.exitCode = 1;
else console.log(`${names.length} public names in ${entries.length} entries have doc comments.`);
