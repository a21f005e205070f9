/** The start of a text that a model will be sent. It never ends in half a surrogate pair, which vendors refuse. */
export const clip = (text: string, maxLength: number): string =>
  text.length <= maxLength ? text : text.slice(0, maxLength).replace(/[\ud800-\udbff]$/, '');
