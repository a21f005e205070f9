import { text } from 'node:stream/consumers';
import { runInNewContext } from 'node:vm';
import { createOpenAICompatibleProvider } from 'sluice-ai';
import { createScriptedServer } from 'sluice-ai/testing';
import { expect, onTestFinished, test } from 'vitest';
import { inspected, open } from './rig.js';

/** As much of an element as the page uses. It has no way to parse markup. */
class Element {
  attributes = {};
  children: Element[] = [];
  parent?: Element;
  style = {};
  textContent = '';
  onclick?: () => void;
  getAttribute = (name) => this.attributes[name];
  setAttribute = (name, value) => (this.attributes[name] = value);
  removeAttribute = (name) => delete this.attributes[name];
  toggleAttribute = (name, present) => (present ? this.setAttribute(name, '') : this.removeAttribute(name));
  remove = () => this.parent?.children.splice(this.parent.children.indexOf(this), 1);
  insertBefore(child, before) {
    child.remove();
    child.parent = this;
    this.children.splice(before ? this.children.indexOf(before) : Infinity, 0, child);
  }
  all = (): Element[] => [this, ...this.children.flatMap((child) => child.all())];
  find = (name, value) => this.all().find(({ attributes }) => attributes[name] === value)!;
}

test('the served script stands alone, shows a name as text, and opens an actor on a click', async () => {
  const { registry, url, frame } = await inspected();
  const name = '<b>bold</b>';
  const server = await createScriptedServer([{ cut: 'before-headers' }]);
  onTestFinished(() => server.close());
  const provider = createOpenAICompatibleProvider({ baseUrl: server.baseUrl, model: name, registry });
  await expect(provider.chat('Hi', { budget: { maxRequests: 1 } })).rejects.toMatchObject({
    effect: 'unknown',
  });

  const page = {};
  const sources = [];
  const [, script] = /<script[^>]*>([^]*)<\/script>/.exec(await text(await open(url)))!;
  runInNewContext(script, {
    performance,
    setInterval: () => {},
    location: new URL(url),
    document: {
      createElement: () => new Element(),
      querySelectorAll: (selector) => [(page[selector] ??= new Element())],
    },
    EventSource: class {
      constructor() {
        sources.push(this);
      }
      close() {}
    },
  });
  sources[0].onmessage({ data: JSON.stringify(await frame()) });

  expect(page['#header'].find('data-total', 'uncertain').attributes['data-value']).toBe('1');
  expect(page['#pools'].find('title', `openai-chat/${name}`).textContent).toBe(`openai-chat/${name}`);
  page['#timeline'].find('data-state', 'uncertain').onclick();
  const details = page['#details'];
  expect(details.find('data-fact', 'model').textContent).toBe(name);
  expect(details.find('data-fact', 'error').textContent).toBe('connection_failed');
  expect(details.find('data-entry', 'unknown')).toBeDefined();
});
