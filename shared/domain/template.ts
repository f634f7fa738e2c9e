import type { Item } from './record.ts';

/** How a template spells two braces that open no placeholder. Not a backslash, which may end a Windows folder. */
export const LITERAL_BRACES = '{{"{{"}}';

const PLACEHOLDER = /\{\{(?:"\{\{"|([^{}\n]+))\}\}/g;

/** The names in a template's `{{name}}` placeholders, each once. */
export const placeholdersOf = (template: string): string[] => [
  ...new Set(Array.from(template.matchAll(PLACEHOLDER), ([, name = '']) => name.trim()).filter(Boolean)),
];

/** Undefined for a field that the item lacks. A field's own name may have dots, and then comes before a path. */
export function fieldOf(item: Item, name: string): string | undefined {
  const [first = '', ...path] = has(item, name) ? [name] : name.split('.');
  // `item` is the whole item, unless that has a field of this name.
  const top = first === 'item' && !has(item, first) ? item : inside(item, first);
  const value = path.reduce(inside, top);
  if (value === null) return '';
  return typeof value === 'string' ? value : JSON.stringify(value);
}

const has = (value: unknown, key: string): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && Object.hasOwn(value, key);

const inside = (value: unknown, key: string): unknown => (has(value, key) ? value[key] : undefined);

/** One pass, so that an item which holds `{{item}}` or `$&` stays as it is. So does an unknown placeholder. */
export const fillTemplate = (template: string, item: Item, quote = (text: string, _before: string) => text): string =>
  template.replace(PLACEHOLDER, (placeholder, name: string | undefined, at: number) => {
    if (name === undefined) return '{{';
    const text = fieldOf(item, name.trim());
    return text === undefined ? placeholder : quote(text, template.slice(0, at));
  });

/** Gives the length of an item's prompt without making it, since a small template can repeat a big item very often. */
export function promptMeasure(template: string): (item: Item) => number {
  const uses = new Map<string, number>();
  const fixed = template.replace(PLACEHOLDER, (placeholder, name?: string) => {
    if (name === undefined) return '{{';
    if (!name.trim()) return placeholder;
    uses.set(name.trim(), (uses.get(name.trim()) ?? 0) + 1);
    return '';
  }).length;
  return (item) => [...uses].reduce((sum, [name, count]) => sum + count * (fieldOf(item, name)?.length ?? 0), fixed);
}

/** The template in which nothing but exactly `{{item}}` is special: `{{ item }}` may be code that the task quotes. */
export const onlyItemIn = (text: string): string =>
  text
    .split('{{item}}')
    .map((part) => part.replaceAll('{{', LITERAL_BRACES))
    .join('{{item}}');
