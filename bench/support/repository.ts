import { upTo } from './meters.ts';
import { FILES, type Stage } from './stage.ts';

export const LARGE = 5000;
const FILES_IN_A_FOLDER = 20;

/** Adds source files of 2 kB, until the stage's repository has `count` files. */
export function growTo(stage: Stage, count: number): void {
  for (const file of upTo(count - FILES)) {
    const folder = Math.floor(file / FILES_IN_A_FOLDER);
    stage.write(`../repo/${folder % 20}/${folder}/${file}.js`, `// File ${file} holds this line.\n`.repeat(60));
  }
}

/** Packed, as a clone is, and on the disk, so that no measurement pays for writing it. */
export async function commitAll({ run }: Stage): Promise<void> {
  await run('git', 'add', '--all');
  await run('git', '-c', 'gc.auto=0', 'commit', '--quiet', '--allow-empty', '--message=more');
  await run('git', 'gc', '--quiet');
  await run('sync');
}
