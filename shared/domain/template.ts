import type { Item } from './swarm.ts';

/** How a template spells two braces that open no placeholder. Not a backslash, which may end a Windows folder. */
export const LITERAL_BRACES = '{{"{{"}}';

const PLACEHOLDER = /\{\{(?:"\{\{"|([^{}\n]+))\}\}/g;

/** The names in a template's `{{name}}` placeholders, each once. */
export const placeholdersOf = (template: string): string[] => [
  ...new Set(Array.from(template.matchAll(PLACEHOLDER), ([, name = '']) => name.trim()).filter(Boolean)),
];

/** `item` is the whole item, unless that has a field of this name. Undefined for a field that it lacks. */
export function fieldOf(item: Item, name: string): string | undefined {
  const value = typeof item === 'object' && Object.hasOwn(item, name) ? item[name] : name === 'item' ? item : undefined;
  if (value === null) return '';
  return typeof value === 'string' ? value : JSON.stringify(value);
}

/** One pass, so that an item which holds `{{item}}` or `$&` stays as it is. So does an unknown placeholder. */
export const fillTemplate = (template: string, item: Item): string =>
  template.replace(PLACEHOLDER, (placeholder, name?: string) =>
    name === undefined ? '{{' : (fieldOf(item, name.trim()) ?? placeholder),
  );
