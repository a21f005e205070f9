import type { Frame, Query } from '../frame.js';
import type { View } from './kit.js';

/*
 * All that the page uses of the browser. TypeScript's DOM library would be global to the whole package, and
 * this list has a merit of its own: nothing on it parses markup, so a name can only ever be text.
 */

export interface PageElement {
  textContent: string;
  onclick: (() => void) | undefined;
  readonly style: { cssText: string };
  readonly children: ArrayLike<PageElement>;
  getAttribute(name: string): string | null;
  setAttribute(name: string, value: string): void;
  removeAttribute(name: string): void;
  toggleAttribute(name: string, present: boolean): void;
  insertBefore(child: PageElement, before: PageElement | null): void;
  remove(): void;
}

declare const document: {
  createElement(tag: string): PageElement;
  querySelectorAll(selector: string): Iterable<PageElement>;
};
declare const location: { readonly search: string };
declare class EventSource {
  constructor(url: string);
  onmessage: (message: { data: string }) => void;
  onerror: () => void;
  close(): void;
}

export interface Browser {
  select(selector: string): PageElement[];
  /** Makes these the children of the element with this id. What stays is kept, with its focus and scroll. */
  render(id: string, views: readonly View[]): void;
  /** Follows the server's frames, until the function that it returns is called. */
  follow(query: Query, onFrame: (frame: Frame) => void, onLost: () => void): () => void;
}

export function connect(): Browser {
  const shown = new WeakMap<PageElement, View>();
  const select = (selector: string): PageElement[] => [...document.querySelectorAll(selector)];

  function update(element: PageElement, view: View): void {
    const before = shown.get(element);
    shown.set(element, view);
    for (const name in { ...before?.attributes, ...view.attributes }) {
      const value = view.attributes[name];
      if (value === before?.attributes[name]) continue;
      // The page's policy forbids the attribute `style`, but not the property.
      if (name === 'style') element.style.cssText = String(value ?? '');
      else if (value === undefined) element.removeAttribute(name);
      else element.setAttribute(name, String(value));
    }
    element.onclick = view.onClick;
    if (typeof view.content !== 'string') {
      if (typeof before?.content === 'string') element.textContent = '';
      arrange(element, view.content);
    } else if (view.content !== before?.content) element.textContent = view.content;
  }

  function arrange(parent: PageElement, views: readonly View[]): void {
    const keyOf = (view: View, index: number): string =>
      `${view.tag} ${view.attributes['data-key'] ?? index}`;
    const wanted = new Set(views.map(keyOf));
    const kept = new Map<string, PageElement>();
    Array.from(parent.children).forEach((child, index) => {
      const key = keyOf(shown.get(child)!, index);
      if (wanted.has(key)) kept.set(key, child);
      else child.remove();
    });
    views.forEach((view, index) => {
      const child = kept.get(keyOf(view, index)) ?? document.createElement(view.tag);
      update(child, view);
      if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
    });
  }

  return {
    select,
    render: (id, views) => arrange(select(`#${id}`)[0]!, views),
    follow({ filter, selected }, onFrame, onLost) {
      const source = new EventSource(`/frames${location.search}&filter=${filter}&selected=${selected ?? ''}`);
      source.onmessage = ({ data }) => onFrame(JSON.parse(data) as Frame);
      source.onerror = onLost;
      return () => source.close();
    },
  };
}
