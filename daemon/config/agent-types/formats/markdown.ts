// Front matter as people write it, which is often not quite YAML.
import { FOREIGN_KEYS, keyNamed, spellingOf } from '../key-names.ts';
import { checkYamlSize, isTable, type Keys, parseYaml } from './yaml.ts';

const OPENING = /^\s*---[ \t]*\n/;
const CLOSING = /^(?:---|\.\.\.)[ \t]*$/m;
const KEY_LINE = /^["']?([\w-]+)["']?[ \t]*[:：](.*)$/s;
const PROSE = new Set<string | undefined>(['description', 'whenToUse']);
const LIMITING = new Set<string | undefined>([
  'tools',
  'allowedTools',
  'disallowedTools',
  'permissionMode',
  'readOnly',
]);

interface Entry {
  key: string;
  /** What follows the colon, with the lines below it. */
  value: string;
  line: number;
}

export async function readMarkdown(text: string): Promise<Keys | null> {
  const opening = OPENING.exec(text)?.[0];
  if (!opening) return null;
  const rest = text.slice(opening.length);
  const closing = CLOSING.exec(rest);
  if (!closing) throw new Error('its front matter never ends. Put a line of --- after the keys.');
  const head = rest.slice(0, closing.index);
  checkYamlSize(head);
  const keys =
    readPlain(head) ??
    (await parseYaml(head).then(
      (parsed) => (isTable(parsed) ? parsed : undefined),
      () => undefined,
    )) ??
    (await readKeyByKey(head, opening.split('\n').length));
  const body = rest.slice(closing.index + closing[0].length).trim();
  return body ? { ...keys, prompt: body } : keys;
}

/** Most front matter, the built-ins' included, is lines of plain words, and is not worth loading a YAML parser for. */
function readPlain(head: string): Keys | undefined {
  const keys = new Map<string, string>();
  for (const line of head.split('\n').filter(Boolean)) {
    const [, key, words, quoted] = /^(\w+): (?:([a-z][^:#\t]*)|"([^"\\]*)")$/i.exec(line) ?? [];
    const value = words?.trim() ?? quoted;
    if (!key || value === undefined || keys.has(key) || /^null$/i.test(value)) return undefined;
    keys.set(key, value);
  }
  return Object.fromEntries(keys);
}

/** So that a fault in one value, such as a colon in a description, does not cost the others. */
async function readKeyByKey(head: string, firstLine: number): Promise<Keys> {
  const keys = new Map<string, unknown>();
  for (const entry of entriesOf(head, firstLine)) {
    if (keys.has(entry.key)) throw new Error(`line ${entry.line}: ${entry.key} is there twice. Keep one.`);
    keys.set(entry.key, await valueOf(entry));
  }
  return Object.fromEntries(keys);
}

function entriesOf(head: string, firstLine: number): Entry[] {
  const entries: Entry[] = [];
  for (const [index, typed] of head.split('\n').entries()) {
    const text = typed.replace(/^\s+/, (indent) => indent.replace(/\t/g, '  ').replace(/\s/g, ' '));
    const [, key, value = ''] = KEY_LINE.exec(text) ?? [];
    const last = entries.at(-1);
    // Examples in a description have lines such as `user: ...`.
    const isProse =
      key && last && PROSE.has(keyNamed(last.key)) && !keyNamed(key) && !FOREIGN_KEYS.has(spellingOf(key));
    if (key && !isProse) entries.push({ key, value, line: firstLine + index });
    else if (last) last.value += `\n${text}`;
    else if (!/^\s*(#|$)/.test(text))
      throw new Error(`line ${firstLine + index} is no key. Write key: value, with no indent.`);
  }
  return entries;
}

async function valueOf({ key, value, line }: Entry): Promise<unknown> {
  const parsed = await parseYaml(`value: ${value.replace(/^[^\S\n]+/, '')}`).catch(() => undefined);
  if (isTable(parsed) && Object.keys(parsed).length === 1) return parsed.value;

  const lines = value.trim().split('\n');
  const swallowed = lines.slice(1).findIndex((text) => LIMITING.has(keyNamed(/^\s*([\w-]+)\s*[:=]/.exec(text)?.[1])));
  if (swallowed >= 0)
    throw new Error(`line ${line + swallowed + 1} may be a key or part of ${key}. Write key: value, with no indent.`);
  if (PROSE.has(keyNamed(key)) || !keyNamed(key)) return lines.map((text) => text.trim()).join('\n');
  if (lines.length === 1 && !/^\s*[[{"']/.test(value)) return value.trim();
  throw new Error(`line ${line}: the value of ${key} is not valid YAML. Check its brackets, quotes and indents.`);
}
