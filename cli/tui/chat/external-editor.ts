// Lets the person write a message in their own editor.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { printable } from '../../../shared/view/text.ts';

/** Gives the text as it was saved. The editor needs the terminal to itself. */
export async function editExternally(text: string, home: string): Promise<string> {
  const command = process.env.VISUAL || process.env.EDITOR;
  if (!command)
    throw new AgentdError('usage', 'To write a message in your editor, set VISUAL or EDITOR to its command.');
  const folder = await mkdtemp(join(home, 'message-'));
  const path = join(folder, 'message.md');
  try {
    await writeFile(path, text && `${text}\n`);
    // Through a shell, since the variable may hold arguments, as in `code --wait`.
    const editor = spawn('/bin/sh', ['-c', `${command} "$1"`, 'sh', path], { stdio: 'inherit' });
    const [code, signal] = await once(editor, 'exit');
    if (code !== 0) {
      throw new AgentdError('usage', `"${command}" ended with ${signal ?? `code ${code}`}. The message is as it was.`);
    }
    return printable(await readFile(path, 'utf8')).trimEnd();
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
