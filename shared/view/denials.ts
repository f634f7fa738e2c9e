import type { AgentRecord } from '../domain/record.ts';
import type { DeniedCall } from '../domain/request.ts';
import { oneLine } from '../domain/truncate.ts';
import { counted } from './numbers.ts';
import { allowFlags } from './requests.ts';
import { dim, type Line, printable } from './text.ts';

const CALLS_NAMED = 3;

const CAUSES: Record<DeniedCall['by'], string> = {
  user: 'by you',
  unattended: 'nobody to ask',
  policy: 'by a rule or a restriction',
  hook: 'by a hook',
};

/** A line for each call, with what would allow it. */
export const deniedLines = ({ id, denied = [] }: AgentRecord): Line[] =>
  denied.map(({ agentId, summary, by, rules }) => [
    printable(summary),
    dim(` (${agentId === id ? '' : `${agentId}, `}${CAUSES[by]})`),
    rules.length > 0 ? ` ${printable(oneLine(allowFlags(rules), 300))}` : '',
  ]);

/** For the end of a run, whose exit code does not tell. Null if nothing was denied. */
export function deniedSummary({ id, denied = [] }: AgentRecord): string | null {
  if (denied.length === 0) return null;
  const named = denied.slice(0, CALLS_NAMED).map(({ summary, by }) => `${oneLine(summary, 60)} (${CAUSES[by]})`);
  const rest = denied.length > CALLS_NAMED ? `; and more, which \`agentd show ${id}\` lists` : '.';
  return printable(`${counted(denied.length, 'call was', 'calls were')} denied: ${named.join('; ')}${rest}`);
}
