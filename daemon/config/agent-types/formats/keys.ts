// The three formats differ only in how their keys are written. What the keys mean is in definition.ts.
import { extname } from 'node:path';
import { messageOf } from '../../../../shared/domain/errors.ts';
import { isObject, type JsonObject } from '../../../../shared/domain/json.ts';
import { readMarkdown } from './markdown.ts';
import { parseYaml } from './yaml.ts';

/** Null for Markdown with no front matter. */
export async function readKeys(path: string, text: string): Promise<JsonObject | null> {
  const extension = extname(path).toLowerCase();
  if (extension === '.toml') return readCodex(text);
  return ['.yaml', '.yml'].includes(extension) ? readKimi(text) : readMarkdown(text);
}

async function readKimi(text: string): Promise<JsonObject> {
  const document = await parseYaml(text);
  if (!isObject(document) || !isObject(document.agent))
    throw new Error('it has no keys under "agent:". Put them there, indented, or move the file away.');
  const { agent, version, ...unindented } = document;
  // A key that lost its indent may be the one that limits the tools.
  return { ...unindented, ...agent };
}

async function readCodex(text: string): Promise<JsonObject> {
  const { parse, TomlError } = await import('smol-toml');
  let keys: JsonObject;
  try {
    keys = parse(text);
  } catch (error) {
    const line = error instanceof TomlError ? `line ${error.line}: ` : '';
    throw new Error(`${line}${messageOf(error).split('\n')[0]}. Write key = "value".`);
  }
  if (!('developer_instructions' in keys || 'description' in keys || 'name' in keys))
    throw new Error('it has no developer_instructions. Add them, or move the file away.');
  return keys;
}
