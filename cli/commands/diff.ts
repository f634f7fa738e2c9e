import { once } from 'node:events';
import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';
import { currentCaller } from '../../shared/client/caller.ts';
import { diffTone } from '../../shared/view/diff.ts';
import { type Line, strong, toned } from '../../shared/view/text.ts';
import { ask } from '../daemon.ts';
import { exitWhenUnread, inform, print } from '../terminal/output.ts';

export default async function diff(id: string): Promise<void> {
  exitWhenUnread();
  const { patches } = await ask('diff', { id, caller: currentCaller() });
  if (patches.length === 0) inform('No changes are on record.');
  for (const patch of patches) {
    if (patches.length > 1) print(toned('accent', `# ${patch.id}`));
    await printPatch(createReadStream(patch.path));
  }
}

/** A file or a program gets the bytes as they are, so that they can be applied. */
async function printPatch(input: NodeJS.ReadableStream): Promise<void> {
  if (process.stdout.isTTY) {
    for await (const line of createInterface({ input, crlfDelay: Infinity })) print(coloured(line));
    return;
  }
  for await (const chunk of input) if (!process.stdout.write(chunk)) await once(process.stdout, 'drain');
}

function coloured(line: string): Line {
  if (/^(?:diff |--- |\+\+\+ )/.test(line)) return strong(line);
  return line.startsWith('@@') ? toned('accent', line) : diffTone(line);
}
