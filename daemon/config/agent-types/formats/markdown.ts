// Front matter as people write it, which is often not quite YAML.
import { isObject, type JsonObject } from '../../../../shared/domain/json.ts';
import { spellingOf } from '../../tool-aliases.ts';
import { IGNORED_KEYS, keyNamed } from '../key-names.ts';
import { checkYamlSize, parseYaml } from './yaml.ts';

const OPENING = /^\s*---[ \t]*\n/;
const CLOSING = /^(?:---|\.\.\.)[ \t]*$/m;
const KEY_LINE = /^["']?([\w-]+)["']?[ \t]*[:：](.*)$/s;
const PROSE_KEYS = new Set<string | undefined>(['description', 'whenToUse']);
const RESTRICTING_KEYS = new Set<string | undefined>([
  'tools',
  'allowedTools',
  'disallowedTools',
  'permissionMode',
  'readOnly',
  'hooks',
]);

interface RawKey {
  key: string;
  /** What follows the colon, with the lines below it. */
  value: string;
  line: number;
}

export async function readMarkdown(text: string): Promise<JsonObject | null> {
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
      (parsed) => (isObject(parsed) ? parsed : undefined),
      () => undefined,
    )) ??
    (await readKeyByKey(head, opening.split('\n').length));
  const body = rest.slice(closing.index + closing[0].length).trim();
  return body ? { ...keys, prompt: body } : keys;
}

/** Most front matter, including the built-ins', is simple `key: words` lines. This avoids loading the YAML parser. */
function readPlain(head: string): JsonObject | undefined {
  const keys = new Map<string, string>();
  for (const line of head.split('\n').filter(Boolean)) {
    const [, key, words, quoted] = /^(\w+): (?:([a-z][^:#\t]*)|"([^"\\]*)")$/i.exec(line) ?? [];
    const value = words?.trim() ?? quoted;
    if (!key || value === undefined || keys.has(key) || /^null$/i.test(value)) return undefined;
    keys.set(key, value);
  }
  return Object.fromEntries(keys);
}

/** Parses each key by itself, so that one invalid value, such as a description with a colon, does not lose the rest. */
async function readKeyByKey(head: string, firstLine: number): Promise<JsonObject> {
  const keys = new Map<string, unknown>();
  for (const rawKey of splitKeys(head, firstLine)) {
    if (keys.has(rawKey.key)) throw new Error(`line ${rawKey.line}: ${rawKey.key} is there twice. Keep one.`);
    keys.set(rawKey.key, await valueOf(rawKey));
  }
  return Object.fromEntries(keys);
}

function splitKeys(head: string, firstLine: number): RawKey[] {
  const rawKeys: RawKey[] = [];
  for (const [index, typed] of head.split('\n').entries()) {
    const text = typed.replace(/^\s+/, (indent) => indent.replace(/\t/g, '  ').replace(/\s/g, ' '));
    const [, key, value = ''] = KEY_LINE.exec(text) ?? [];
    const last = rawKeys.at(-1);
    // Examples in a description have lines such as `user: ...`.
    const isProse =
      key && last && PROSE_KEYS.has(keyNamed(last.key)) && !keyNamed(key) && !IGNORED_KEYS.has(spellingOf(key));
    if (key && !isProse) rawKeys.push({ key, value, line: firstLine + index });
    else if (last) last.value += `\n${text}`;
    else if (!/^\s*(#|$)/.test(text))
      throw new Error(`line ${firstLine + index} is no key. Write key: value, with no indent.`);
  }
  return rawKeys;
}

async function valueOf({ key, value, line }: RawKey): Promise<unknown> {
  const parsed = await parseYaml(`value: ${value.replace(/^[^\S\n]+/, '')}`).catch(() => undefined);
  if (isObject(parsed) && Object.keys(parsed).length === 1) return parsed.value;

  const lines = value.trim().split('\n');
  // A key that restricts the agent must never be mistaken for part of another key's value.
  const swallowed = lines
    .slice(1)
    .findIndex((text) => RESTRICTING_KEYS.has(keyNamed(/^\s*([\w-]+)\s*[:=]/.exec(text)?.[1])));
  if (swallowed >= 0)
    throw new Error(`line ${line + swallowed + 1} may be a key or part of ${key}. Write key: value, with no indent.`);
  if (PROSE_KEYS.has(keyNamed(key)) || !keyNamed(key)) return lines.map((text) => text.trim()).join('\n');
  if (lines.length === 1 && !/^\s*[[{"']/.test(value)) return value.trim();
  throw new Error(`line ${line}: the value of ${key} is not valid YAML. Check its brackets, quotes and indents.`);
}
