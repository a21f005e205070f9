/** The start of a text. It never ends in half a surrogate pair, which no encoding can carry. */
export const clip = (text: string, maxLength: number): string =>
  text.length <= maxLength ? text : text.slice(0, maxLength).replace(/[\ud800-\udbff]$/, '');
