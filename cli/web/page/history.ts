import type { AgentRecord } from '../../../shared/domain/record.ts';
import type { Mirror } from '../../../shared/view/mirror.ts';

/** As many as the mirror keeps. */
const LATEST = 3000;

const lastSeen = ({ endedAt, createdAt }: AgentRecord): number => Date.parse(endedAt ?? createdAt);

/** The live feed tells only of agents that run. Gives the problems of those that cannot be read. */
export async function learnHistory(mirror: Mirror): Promise<string[]> {
  let latest: AgentRecord[] = [];
  const problems: string[] = [];
  for (let after: string | null = ''; after !== null; ) {
    const page: Awaited<ReturnType<typeof list>> = await list(mirror, after);
    latest = [...latest, ...page.records, ...page.swarms].sort((a, b) => lastSeen(a) - lastSeen(b)).slice(-LATEST);
    problems.push(...page.problems);
    after = page.next;
  }
  mirror.learn(latest);
  return problems;
}

const list = (mirror: Mirror, after: string) => mirror.request('list', { all: true, after });
