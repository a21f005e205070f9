import { createHash } from 'node:crypto';

const MAX_NAME_LENGTH = 64;

/** Text as a name that every vendor takes, for a tool or for an argument. A name that they take is kept. */
function spell(text: string): string {
  const name = text
    .slice(0, 4 * MAX_NAME_LENGTH)
    .split(/[^\w-]+/)
    .filter(Boolean)
    .join('_');
  return (/^[A-Za-z_]/.test(name) ? name : `_${name}`).slice(0, MAX_NAME_LENGTH);
}

/** What wants a name. `place` is unique, and says where it is. */
export interface Claim {
  readonly wanted: string;
  readonly place: string;
}

/**
 * A different name for each claim. The first that wants a valid name gets it. One that clashes is told apart by
 * a digest of its place, since a count would shift when the document gains an entry.
 */
export function assignNames(claims: readonly Claim[]): string[] {
  const taken = new Set(['__proto__']);
  const take = (name: string): string | undefined => (taken.has(name) ? undefined : (taken.add(name), name));

  function invent({ wanted, place }: Claim): string {
    const spelled = spell(wanted);
    let name = take(spelled);
    for (
      let digest = place;
      name === undefined;
      name = take(`${spelled.slice(0, MAX_NAME_LENGTH - 7)}_${digest}`)
    ) {
      digest = createHash('sha256').update(place).update(digest).digest('hex').slice(0, 6);
    }
    return name;
  }

  return claims
    .map(({ wanted }) => (spell(wanted) === wanted ? take(wanted) : undefined))
    .map((name, index) => name ?? invent(claims[index]!));
}
