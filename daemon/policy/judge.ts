import { isChange, type PlainCall, type Tool } from '../runtime/tool.ts';
import type { Turn } from '../runtime/turn.ts';
import { judgeCommand } from './judge-command.ts';
import { judgeFile, judgeSearch } from './judge-file.ts';
import { type Standing, standingOf } from './policy.ts';
import { literalText, matchesText, type Rule } from './rules.ts';
import { deniedBy, oneDoubt, type Verdict, whyAsk } from './verdict.ts';

export type Arguments = Record<string, unknown>;

const text = (value: unknown): string => (typeof value === 'string' ? value : '');

/** What mode and rules say of a call, as things stand now. */
export async function judge(turn: Turn, tool: Tool, args: Arguments): Promise<Verdict> {
  if (tool.name === 'Bash')
    return judgeCommand(turn, text(args.command), text(args.cwd), args.outside_sandbox === true);
  if (!tool.amountsTo) return judgeOther(turn, tool, tool.subject?.(args));
  const verdicts = tool.amountsTo(args).flatMap((call) => judgePlain(turn, call));
  const doubt = oneDoubt(verdicts.flatMap((verdict) => ('doubt' in verdict && verdict.doubt) || []));
  return verdicts.find((verdict) => 'refusal' in verdict) ?? { ...verdicts[0], doubt };
}

function judgePlain(turn: Turn, call: PlainCall): Verdict[] {
  const { path } = call.args;
  if (call.name === 'Grep') return [judgeSearch(turn, path)];
  if (!isChange(call)) return [judgeFile(turn, path, 'read')];
  // An edit that misses shows lines of the file, and a patch can move it to where it may be read.
  const { deny, ask } = standingOf(turn, 'Read');
  const read = call.name === 'Edit' && deny.length + ask.length > 0 && judgeFile(turn, path, 'read');
  return [judgeFile(turn, path, 'edit'), ...(read && ('refusal' in read || ask.length > 0) ? [read] : [])];
}

function judgeOther(turn: Turn, { name, effect = 'unknown' }: Tool, subject: string | undefined): Verdict {
  const standing = standingOf(turn, name);
  const matches = ({ pattern }: Rule) =>
    pattern === null || matchesText(pattern.toLowerCase(), subject?.toLowerCase() ?? '');
  const denial = standing.deny.find(matches);
  if (denial) return deniedBy(denial);
  if (standing.frozen && (effect === 'edit' || effect === 'unknown')) return { refusal: standing.frozen };
  const why = whyAsk(standing, whyModeAsks(turn, standing, effect), matches);
  return why ? { doubt: { why, rules: [subject ? `${name}(${literalText(subject)})` : name] } } : {};
}

function whyModeAsks({ agent }: Turn, { mode }: Standing, effect: NonNullable<Tool['effect']>): string | null {
  if (mode === 'yolo' || effect === 'none') return null;
  if (effect === 'unknown') return 'agentd cannot tell what this tool changes.';
  if (mode === 'auto' || (effect === 'swarm' && agent.record.swarmMode)) return null;
  return {
    swarm: 'In manual mode a swarm asks, outside swarm mode.',
    web: 'In manual mode the web asks.',
    edit: 'In manual mode every edit asks.',
  }[effect];
}
