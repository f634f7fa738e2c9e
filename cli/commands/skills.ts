import { currentCaller } from '../../shared/client/caller.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import type { SkillInfo } from '../../shared/protocol/extensions.ts';
import { dim, type Line, strong, toned } from '../../shared/view/text.ts';
import { ask } from '../daemon.ts';
import { inform, printJson, printLines, warn } from '../terminal/output.ts';

export default async function skills({ json }: { json?: boolean }): Promise<void> {
  const found = await ask('skills', { caller: currentCaller() });
  if (json) printJson(found.skills);
  else if (found.skills.length === 0) inform('There are no skills. One is a file .agentd/skills/NAME/SKILL.md.');
  else printLines(found.skills.flatMap((skill) => ['', ...skillLines(skill)]).slice(1));
  for (const problem of found.problems) warn(problem);
}

const skillLines = ({ name, description, source, offered, warnings }: SkillInfo): Line[] => [
  [strong(name), dim(` (${source}${offered ? '' : ', kept from models'})`)],
  `  ${oneLine(description, 300)}`,
  ...warnings.map((warning) => toned('warn', `  Warning: ${warning}`)),
];
