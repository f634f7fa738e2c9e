import { realpath } from 'node:fs/promises';
import { basename, dirname, join, resolve, sep } from 'node:path';
import { messageOf } from '../../../shared/domain/errors.ts';
import type { AgentRecord } from '../../../shared/domain/record.ts';
import type { FileCache } from './files.ts';
import { type Location, projectFolders } from './folders.ts';
import { MAX_FILE_BYTES } from './limits.ts';

const VARIABLE = /\$\{(\w+)\}|\{\{ ?(\w+) ?\}\}/g;
const READ_ONLY = 'You are read-only: never create, change, move or delete a file, with the shell or otherwise.';

/** Kimi CLI's default prompt includes this variable, so its agent files expect the value to appear. */
const ADDITION = 'ROLE_ADDITIONAL';

export function promptOf(template: string, args: Record<string, string>, readOnly: boolean): string {
  const filled = fill(template, args);
  const addition = !template.includes(ADDITION) && args[ADDITION];
  return [filled, addition, readOnly && READ_ONLY].filter(Boolean).join('\n\n');
}

/** Fills in Kimi CLI's variables, which are known only when an agent starts. */
export const fillRuntimeVariables = (prompt: string, { cwd, createdAt }: AgentRecord): string =>
  fill(prompt, {
    KIMI_WORK_DIR: cwd,
    KIMI_NOW: createdAt,
    KIMI_OS: process.platform,
    KIMI_AGENTS_MD: "(The project's instructions, if it has any, follow below.)",
    KIMI_WORK_DIR_LS: '(Use your tools to list the folder.)',
    KIMI_SKILLS: '',
  });

/** A variable is left as written if it has no value, or if the values would add more than `MAX_FILE_BYTES`. */
function fill(template: string, values: Record<string, string>): string {
  let room = MAX_FILE_BYTES;
  return template.replace(VARIABLE, (typed, dollar?: string, braces?: string) => {
    const name = dollar ?? braces ?? '';
    const value = Object.hasOwn(values, name) ? values[name] : undefined;
    return value !== undefined && (room -= value.length) >= 0 ? value : typed;
  });
}

/** A path in an agent file is relative to that file, and may have been written on Windows. */
export const pathFrom = (file: string, path: string): string => resolve(dirname(file), path.replaceAll('\\', '/'));

export async function readPromptFile(cache: FileCache, owner: Location, typed: string, cwd: string): Promise<string> {
  const path = pathFrom(owner.path, typed);
  try {
    if (owner.origin === 'project') await checkIsInProject(path, owner.path, cwd);
    return (await cache.text(path)).trim();
  } catch (error) {
    throw new Error(`its prompt ${path}: ${messageOf(error)}`);
  }
}

/** A prompt is sent to the model without approval, so a project must not use the user's other files as one. */
async function checkIsInProject(path: string, owner: string, cwd: string): Promise<void> {
  const real = await realpath(path).catch(() => undefined);
  if (!real) return;
  const folders = [await realpath(projectFolders(cwd)[0] ?? cwd), dirname(await realpath(owner))];
  const isInside = folders.some((folder) => real.startsWith(join(folder, sep)));
  if (!isInside || basename(real).startsWith('.') || real.includes(`${sep}.git${sep}`))
    throw new Error('a project may not use a hidden file or one outside it. Put the prompt beside the agent file.');
}
