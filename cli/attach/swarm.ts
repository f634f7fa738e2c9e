// Stays with a swarm a page of members at a time, so that memory does not depend on its size.
import type { Connection } from '../../shared/client/connection.ts';
import type { AgentRecord } from '../../shared/domain/record.ts';
import type { MemberRecord, SwarmRecord } from '../../shared/domain/swarm.ts';
import { isKept } from '../../shared/domain/workspace.ts';
import { memberLines, swarmSummary } from '../../shared/view/swarm.ts';
import { dim } from '../../shared/view/text.ts';
import { EXIT, exitCodeOfAgent } from '../exit-codes.ts';
import { drained, inform, printJson, printLines } from '../terminal/output.ts';
import type { Follower, ShowFlags } from './follower.ts';
import { mergeHint } from './outcome.ts';
import { showSwarmProgress } from './swarm-progress.ts';

export async function swarmFollower(connection: Connection, { quiet, json }: ShowFlags): Promise<Follower> {
  const progress = await showSwarmProgress(quiet);
  const print = (member: MemberRecord) => (json ? printJson(member) : printLines(memberLines(member)));
  let hasUnmerged = false;
  let asking: Promise<void> | undefined;
  const unfinished = new Set<number>();

  async function follow(started: AgentRecord): Promise<SwarmRecord> {
    progress.update(started as SwarmRecord);
    for (let cursor = 0; ; ) {
      const page = await connection.request('members', { id: started.id, cursor, wait: true });
      // Results would push a question off the screen.
      if (process.stdout.isTTY) await asking;
      if (page.records.length) progress.aside(() => page.records.forEach(print));
      hasUnmerged ||= page.records.some((member) => member.id !== null && isKept(member.worktree));
      for (const { index, status } of page.records) {
        if (status === 'completed') unfinished.delete(index);
        else unfinished.add(index);
      }
      if (!page.more) return page.swarm;
      progress.update(page.swarm);
      await drained();
      cursor = page.cursor;
    }
  }

  function hold(): () => void {
    const release = progress.hold();
    let answered: () => void;
    asking = new Promise((resolve) => (answered = resolve));
    return () => {
      release();
      answered();
    };
  }

  return {
    watches: false,
    progress: { ...progress, hold },
    follow,
    report: (ended) => summarize(ended as SwarmRecord, unfinished.size, hasUnmerged, quiet),
  };
}

function summarize(swarm: SwarmRecord, unfinished: number, hasUnmerged: boolean, quiet?: boolean): number {
  // The swarm's counts are of its own runs, and a person may have resumed members alone.
  const leftByRun = swarm.members.total - swarm.members.completed;
  const left = Math.min(leftByRun, unfinished);
  for (const note of swarm.notes) inform([dim('note: '), note]);
  if (left > 0 || !quiet) inform(swarmSummary(swarm, Date.now()));
  if (swarm.error && swarm.reason !== 'members') inform(swarm.error);
  if (left < leftByRun && !quiet) inform(`Since then, ${leftByRun - left} more completed alone.`);
  if (hasUnmerged) inform(mergeHint(swarm.id));
  if (left > 0) inform(dim(`To run the ${left} that did not complete: agentd resume ${swarm.id}`));
  return left === 0 && leftByRun > 0 ? EXIT.ok : exitCodeOfAgent(swarm);
}
