import { currentCaller } from '../../shared/client/caller.ts';
import type { Results } from '../../shared/protocol/api.ts';
import { dim, type Line, strong, toned } from '../../shared/view/text.ts';
import { ask } from '../daemon.ts';
import { printJson, printLines, warn } from '../terminal/output.ts';

export default async function types({ json }: { json?: boolean }): Promise<void> {
  const found = await ask('types', { caller: currentCaller() });
  if (json) printJson(found.types);
  else printLines(found.types.flatMap((type) => ['', ...typeLines(type)]).slice(1));
  for (const problem of found.problems) warn(problem);
}

function typeLines(type: Results['types']['types'][number]): Line[] {
  const traits = [type.source, type.readOnly && 'read-only', type.model && `model ${type.model}`].filter(Boolean);
  return [
    [strong(type.name), dim(` (${traits.join(', ')})`)],
    `  ${type.description}`,
    [dim('  Tools: '), type.tools.join(', ') || 'none'],
    ...type.warnings.map((warning) => toned('warn', `  Warning: ${warning}`)),
  ];
}
