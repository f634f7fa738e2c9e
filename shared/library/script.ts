import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { AgentdError, messageOf } from '../domain/errors.ts';
import type { ScriptChoice } from '../protocol/api.ts';
import type { Script } from './types.ts';

/** A file is read here and sent as text, as the command does. */
export async function chooseScript(script: Script, cwd: string): Promise<ScriptChoice> {
  const { name, path, text } = { ...script } as Record<string, unknown>;
  const [given, other] = [name, path, text].filter((value) => value !== undefined);
  if (typeof given !== 'string' || other !== undefined)
    throw new AgentdError('usage', 'Give the script as one of { name }, { path } and { text }.');
  if (path === undefined) return name === undefined ? { text: given } : { name: given };
  const source = resolve(cwd, given);
  const bytes = await readFile(source).catch((error) => {
    throw new AgentdError('usage', `The script cannot be read: ${messageOf(error)}`);
  });
  const { legacyHookDecode } = await import('@exodus/bytes/encoding-lite.js');
  return { text: legacyHookDecode(bytes, 'utf-8'), source };
}
