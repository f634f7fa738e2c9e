import { currentCaller } from '../../shared/client/caller.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import type { Results } from '../../shared/protocol/api.ts';
import { dim, type Line, strong, toned } from '../../shared/view/text.ts';
import { ask } from '../daemon.ts';
import { printJson, printLines, warn } from '../terminal/output.ts';

export default async function types({ json, agentFile }: { json?: boolean; agentFile?: string[] }): Promise<void> {
  const found = await ask('types', { caller: currentCaller(), agentFiles: agentFile });
  if (json) printJson(found.types);
  else printLines(found.types.flatMap((type) => ['', ...typeLines(type)]).slice(1));
  for (const problem of found.problems) warn(problem);
}

function typeLines(type: Results['types']['types'][number]): Line[] {
  const traits = [
    type.source,
    type.readOnly && 'read-only',
    type.model && `model ${type.model}`,
    type.mode && `mode ${type.mode} or stricter`,
    type.worktree && 'in a worktree',
  ].filter(Boolean);
  const listed = (label: string, items: string[] = []) =>
    items.length ? [[dim(`  ${label}: `), items.join(', ')]] : [];
  return [
    [strong(type.name), dim(` (${traits.join(', ')})`)],
    ...(type.description ? [`  ${oneLine(type.description, 300)}`] : []),
    [dim('  Tools: '), type.tools.join(', ') || 'none'],
    ...listed('Commands', type.commands),
    ...listed('Subagents', type.subagents === '*' ? ['any that cannot delegate'] : type.subagents),
    ...type.warnings.map((warning) => toned('warn', `  Warning: ${warning}`)),
  ];
}
