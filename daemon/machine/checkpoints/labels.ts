// Git labels conflict markers with the names by which it was given the commits.
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Checkout } from '../../../shared/domain/workspace.ts';

/** What conflict markers call the two sides. Each is one word. */
export interface Labels {
  ours: string;
  theirs: string;
}

/** Git always gets these, since not every word can name a commit. markers.ts puts others in their place. */
export const LABELS: Labels = { ours: 'CHECKOUT', theirs: 'AGENT' };

/** `action` gets a git folder of its own, in which the labels name these commits. */
export async function withLabels<T>(at: Checkout, commits: string[], action: (at: Checkout) => Promise<T>): Promise<T> {
  const gitDir = await mkdtemp(join(at.gitDir, 'labels-'));
  try {
    await writeFile(join(gitDir, 'HEAD'), `${commits[0]}\n`);
    for (const [place, label] of [LABELS.ours, LABELS.theirs].entries())
      await writeFile(join(gitDir, label), `${commits[place]}\n`);
    return await action({ ...at, gitDir });
  } finally {
    await rm(gitDir, { recursive: true, force: true });
  }
}
