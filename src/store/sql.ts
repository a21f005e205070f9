/** Numbers are whole: counts, and milliseconds since 1970. An absent value is NULL. */
export type Value = string | number | null | undefined;

/** Drivers differ in how they return a big integer, so a numeric column is read through `Number`. */
export type Row = Readonly<Record<string, unknown>>;

/** A statement as a driver takes it. */
export interface Rendered {
  readonly text: string;
  readonly values: Value[];
}

/** A statement, or a piece of one. Values stay apart from its text. */
export class Sql {
  readonly #strings: readonly string[];
  readonly #inserts: readonly (Sql | Value)[];

  constructor(strings: readonly string[], inserts: readonly (Sql | Value)[]) {
    this.#strings = strings;
    this.#inserts = inserts;
  }

  /** The text and its parameters. `mark` writes the placeholder for the parameter at a position, from 1. */
  render(mark: (position: number) => string, values: Value[] = []): Rendered {
    let text = this.#strings[0]!;
    this.#inserts.forEach((insert, index) => {
      if (insert instanceof Sql) text += insert.render(mark, values).text;
      // PostgreSQL would guess at a number's type, and SQLite's drivers bind it as a float.
      else if (typeof insert === 'number') text += `CAST(${mark(values.push(Math.ceil(insert)))} AS BIGINT)`;
      else text += mark(values.push(insert ?? null));
      text += this.#strings[index + 1]!;
    });
    return { text, values };
  }
}

export const sql = (strings: TemplateStringsArray, ...inserts: readonly (Sql | Value)[]): Sql =>
  new Sql(strings, inserts);

/** Text of our own, never of a host's or a model's. */
export const raw = (text: string): Sql => new Sql([text], []);

export const NOTHING: Sql = raw('');

/** Narrows a condition to the rows that have this value, if one is given. */
export const andEquals = (column: Sql, value: string | undefined): Sql =>
  value === undefined ? NOTHING : sql`AND ${column} = ${value}`;

export const commaSeparated = (items: readonly (Sql | Value)[]): Sql =>
  new Sql(['', ...items.map((_, index) => (index < items.length - 1 ? ', ' : ''))], items);
