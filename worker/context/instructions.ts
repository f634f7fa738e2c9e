import { join } from 'node:path';
import { head } from '../../shared/domain/truncate.ts';
import { readStart } from '../tools/files/regular-file.ts';
import { foldersFromRepositoryRoot } from '../../shared/node/repository.ts';

const MAX_INSTRUCTION_CHARS = 32_000;

/** The AGENTS.md files from the repository's root down to `cwd`, each under its path. Empty if there are none. */
export async function readInstructions(cwd: string): Promise<string> {
  const sections: string[] = [];
  let charsLeft = MAX_INSTRUCTION_CHARS;
  // The nearest file is the most specific, so it has the first claim on the room.
  for (const folder of (foldersFromRepositoryRoot(cwd) ?? [cwd]).reverse()) {
    const path = join(folder, 'AGENTS.md');
    const text = await readText(path);
    if (text === '') continue;
    const kept = head(text, charsLeft);
    charsLeft -= kept.length;
    sections.unshift(
      `Instructions from ${path}:\n${kept}${kept === text ? '' : '\n[Cut. Read the file for the rest.]'}`,
    );
  }
  return sections.join('\n\n');
}

/** A file that cannot be read is as good as absent. */
async function readText(path: string): Promise<string> {
  const bytes = await readStart(path, MAX_INSTRUCTION_CHARS * 4).catch(() => '');
  return bytes.toString().trim();
}
