import { unframed } from '../../../shared/domain/notes.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import type { Skill } from './find.ts';

const DESCRIPTION_CHARS = [1024, 400, 200, 100, 50];

/** A line for each skill within `maxChars`: descriptions are cut first, and then the last skills left out. */
export function listSkills(skills: Skill[], maxChars: number): string {
  let lines: string[] = [];
  for (const length of DESCRIPTION_CHARS) {
    lines = skills.map(({ name, description }) => `- ${name}: ${unframed(oneLine(description, length))}`);
    if (lines.join('\n').length <= maxChars) return lines.join('\n');
  }
  let used = 0;
  const shown = lines.filter((line) => (used += line.length + 1) <= maxChars);
  return `${shown.join('\n')}\nThere are ${lines.length - shown.length} more. Give a word as the name to search them.`;
}
